localrules:
    findings,
    partial_tables,


rule aggregate:
    """Gather one study's trials into tidy CSV files."""
    input:
        settings=AGGREGATE.settings,
        results=study_results,
    output:
        description=STUDY / "study.json",
        tidy=[STUDY / f"{name}.csv" for name in TIDY],
    log:
        STUDY / "logs/aggregate.log",
    benchmark:
        STUDY / "logs/aggregate.benchmark.tsv"
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        runtime=AGGREGATE.minutes,
        mem_mb=AGGREGATE.megabytes,
    shell:
        stage("aggregate")


rule tables:
    """One study's tables, with their statistics, as Markdown, LaTeX, HTML and CSV."""
    input:
        settings=TABLES.settings,
        study=rules.aggregate.output,
        trials=TABLES.inputs,
    output:
        folder=report(
            directory(STUDY / "tables"),
            patterns=["{name}.html"],
            caption="../report/tables.rst",
            category="{study}",
            subcategory="Tables",
            labels={"table": "{name}"},
        ),
    log:
        STUDY / "logs/tables.log",
    benchmark:
        STUDY / "logs/tables.benchmark.tsv"
    conda:
        ENVIRONMENT
    resources:
        runtime=TABLES.minutes,
        mem_mb=TABLES.megabytes,
    shell:
        stage("tables", "study")


rule figures:
    """One study's figures, each with its data."""
    input:
        settings=FIGURES.settings,
        study=rules.aggregate.output,
        trials=FIGURES.inputs,
    output:
        folder=report(
            directory(STUDY / "figures"),
            patterns=["{name}.png", "{name}.gif"],
            caption="../report/figures.rst",
            category="{study}",
            subcategory="Figures",
            labels={"figure": "{name}"},
        ),
    log:
        STUDY / "logs/figures.log",
    benchmark:
        STUDY / "logs/figures.benchmark.tsv"
    priority: 1  # the longest of the last jobs
    conda:
        ENVIRONMENT
    threads: drawing_processes
    resources:
        runtime=FIGURES.minutes,
        mem_mb=FIGURES.megabytes,
    shell:
        stage("figures", "study")


rule findings:
    """The page that the report opens on."""
    input:
        settings=SCHEDULE.unit("findings")["settings"],
        tables=expand(rules.tables.output, study=SCHEDULE.studies),
    output:
        markdown=RESULTS / FINDINGS / "findings.md",
        html=RESULTS / FINDINGS / "findings.html",
        screen=RESULTS / FINDINGS / "screen.txt",
    log:
        RESULTS / FINDINGS / "findings.log",
    benchmark:
        RESULTS / FINDINGS / "findings.benchmark.tsv"
    conda:
        ENVIRONMENT
    resources:
        runtime=1,
    shell:
        stage("findings", "tables")


rule partial_tables:
    """Tables from whichever of one study's trials have finished."""
    input:
        settings=TABLES.settings,
        expected=AGGREGATE.settings,
    output:
        done=temp(touch(STUDY / "logs/partial.done")),  # never kept, so that the tables are made each time
        folder=directory(STUDY / "partial"),
    log:
        STUDY / "logs/partial.log",
    benchmark:
        STUDY / "logs/partial.benchmark.tsv"
    conda:
        ENVIRONMENT
    resources:
        runtime=1,
    shell:
        stage("partial_tables", "expected")
