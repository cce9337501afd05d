localrules:
    findings,
    partial_tables,


rule aggregate:
    """Gather one study's trials into tidy CSV files."""
    input:
        settings=AGGREGATE.settings,
        results=study_results,
    output:
        STUDY / "study.json",
        [STUDY / f"{name}.csv" for name in TIDY],
    log:
        STUDY / "logs/aggregate.log",
    benchmark:
        STUDY / "logs/aggregate.benchmark.tsv"
    conda:
        ENVIRONMENT
    resources:
        runtime=AGGREGATE.minutes,
        mem_mb=AGGREGATE.megabytes,
    shell:
        stage("aggregate", "{input.settings}")


rule tables:
    """One study's tables, with their statistics, as Markdown, LaTeX, HTML and CSV."""
    input:
        TABLES.settings,
        rules.aggregate.output,
    output:
        report(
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
        stage("tables")


rule figures:
    """One study's figures, each with its data."""
    input:
        FIGURES.settings,
        rules.aggregate.output,
    output:
        report(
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
    conda:
        ENVIRONMENT
    resources:
        runtime=FIGURES.minutes,
        mem_mb=FIGURES.megabytes,
    shell:
        stage("figures")


rule findings:
    """The page that the report opens on."""
    input:
        SCHEDULE.unit("findings")["settings"],
        expand(rules.tables.output, study=SCHEDULE.studies),
    output:
        multiext(str(RESULTS / FINDINGS / "findings"), ".md", ".html"),
    log:
        RESULTS / FINDINGS / "findings.log",
    conda:
        ENVIRONMENT
    resources:
        runtime=1,
    shell:
        stage("findings")


rule partial_tables:
    """Tables from whichever of one study's trials have finished."""
    input:
        tables=TABLES.settings,
        expected=AGGREGATE.settings,
    output:
        temp(touch(STUDY / "logs/partial.done")),
    log:
        STUDY / "logs/partial.log",
    conda:
        ENVIRONMENT
    resources:
        runtime=1,
    shell:
        stage("partial_tables", logged="2>{log}")
