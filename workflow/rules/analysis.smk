# Which tables and figures a study has depends on its results, so `tables` and `figures` each make a folder. `table` and
# `figure` then give each file in it a rule of its own. Snakemake lets one rule's output lie in another's folder only if
# that folder's first declared file belongs to the folder's own rule: hence `.complete`.


rule aggregate:
    """Gather one study's trials into tidy CSV files."""
    input:
        settings=AGGREGATE.settings,
        results=study_results,
    output:
        description="results/{study}/study.json",
        tidy=expand("results/{{study}}/{name}.csv", name=TIDY),
    log:
        "results/{study}/logs/aggregate.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        runtime=AGGREGATE.minutes,
        mem_mb=AGGREGATE.megabytes,
    shell:
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage aggregate --minutes {resources.runtime}'
        " --settings {input.settings:q} --outputs {output:q} --log {log:q}"


rule tables:
    """One study's tables, with their statistics, as Markdown, LaTeX, HTML and CSV."""
    input:
        settings=TABLES.settings,
        description="results/{study}/study.json",
        tidy=expand("results/{{study}}/{name}.csv", name=TIDY),
        trials=TABLES.inputs,
    output:
        folder=report(
            directory("results/{study}/tables"),
            patterns=["{name}.html"],
            caption="../report/tables.rst",
            category="{study}",
            subcategory="Tables",
            labels=title_in_report,
        ),
        complete=touch("results/{study}/tables/.complete"),
    log:
        "results/{study}/logs/tables.log",
    conda:
        ENVIRONMENT
    resources:
        runtime=TABLES.minutes,
        mem_mb=TABLES.megabytes,
    shell:
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage tables --minutes {resources.runtime}'
        " --settings {input.settings:q} --outputs {output.folder:q} --log {log:q}"


rule figures:
    """One study's figures, each with its data."""
    input:
        settings=FIGURES.settings,
        description="results/{study}/study.json",
        tidy=expand("results/{{study}}/{name}.csv", name=TIDY),
        trials=FIGURES.inputs,
    output:
        folder=report(
            directory("results/{study}/figures"),
            patterns=["{name}.png", "{name}.gif"],
            caption="../report/figures.rst",
            category="{study}",
            subcategory="Figures",
            labels=title_in_report,
        ),
        complete=touch("results/{study}/figures/.complete"),
    log:
        "results/{study}/logs/figures.log",
    priority: 1  # the longest of the last jobs
    conda:
        ENVIRONMENT
    threads: drawing_processes
    resources:
        runtime=FIGURES.minutes,
        mem_mb=FIGURES.megabytes,
    shell:
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage figures --threads {threads}'
        " --minutes {resources.runtime} --settings {input.settings:q}"
        " --outputs {output.folder:q} --log {log:q}"


rule table:
    """One file of `tables`, such as overview.tex."""
    input:
        settings=TABLES.settings,
        folder="results/{study}/tables",
    output:
        update("results/{study}/tables/{file,[^./][^/]*}"),
    log:
        "results/{study}/logs/tables/{file}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "touch -c {output:q}; test -e {output:q} || "
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage single_file'
        " --settings {input.settings:q} --outputs {output:q} --log {log:q}"


rule figure:
    """One file of `figures`, such as scores.pdf."""
    input:
        settings=FIGURES.settings,
        folder="results/{study}/figures",
    output:
        update("results/{study}/figures/{file,[^./][^/]*}"),
    log:
        "results/{study}/logs/figures/{file}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "touch -c {output:q}; test -e {output:q} || "
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage single_file'
        " --settings {input.settings:q} --outputs {output:q} --log {log:q}"


rule findings:
    """The page that the report opens on."""
    input:
        settings=FINDINGS.settings,
        tables=expand("results/{study}/tables", study=SCHEDULE.studies),
        figures=expand("results/{study}/figures", study=SCHEDULE.studies),
    output:
        markdown="results/_findings/findings.md",
        html="results/_findings/findings.html",
        closing_words="results/_findings/screen.txt",
    log:
        "results/_findings/findings.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        runtime=FINDINGS.minutes,
        mem_mb=FINDINGS.megabytes,
    shell:
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage findings --minutes {resources.runtime}'
        " --settings {input.settings:q} --inputs {input.tables:q} --outputs {output:q} --log {log:q}"


rule partial_tables:
    """Tables from whichever of one study's trials have finished."""
    input:
        settings=TABLES.settings,
        expected=AGGREGATE.settings,
    output:
        done=temp(touch("results/{study}/logs/partial.done")),  # never kept, so that the tables are made each time
        folder=directory("results/{study}/partial"),
    log:
        closing_words="results/{study}/logs/partial.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        runtime=TABLES.minutes,
        mem_mb=TABLES.megabytes,
    shell:
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage partial_tables --minutes {resources.runtime}'
        " --settings {input.settings:q} --inputs {input.expected:q} --outputs {output:q} --log {log:q}"
