localrules:
    propose,


rule evolve:
    """Evolve one population. Its checkpoint cannot be an output, which Snakemake deletes when a job starts or fails."""
    input:
        settings=EVOLVE.settings,
        split=SPLIT.description,
        train=ROWS["train"],
        proposal=EVOLVE.inputs,
    output:
        pool=TRIAL.pool,
        history=TRIAL.history,
    log:
        TRIAL.folder / "logs/evolve.log",
    benchmark:
        TRIAL.folder / "logs/evolve.benchmark.tsv"
    retries: SCHEDULE.retries()
    group:
        EVOLVE.group
    conda:
        ENVIRONMENT
    threads: EVOLVE.threads
    resources:
        runtime=EVOLVE.minutes,
        mem_mb=EVOLVE.megabytes,
        group_share=EVOLVE.share,
    shell:
        stage("evolve", "split", "proposal")


rule fit:
    """Train one set of agents."""
    input:
        **ROWS,
        settings=FIT.settings,
        split=SPLIT.description,
    output:
        pool=TRIAL.agents,
    log:
        TRIAL.folder / "logs/fit.log",
    benchmark:
        TRIAL.folder / "logs/fit.benchmark.tsv"
    group:
        FIT.group
    conda:
        ENVIRONMENT
    threads: FIT.threads
    resources:
        runtime=FIT.minutes,
        mem_mb=FIT.megabytes,
        group_share=FIT.share,
    shell:
        stage("fit", "split")


rule propose:
    """Choose the settings of one round of a sweep, or its winner."""
    input:
        settings=PROPOSE.settings,
        earlier=PROPOSE.inputs,
    output:
        proposal=proposal(STUDY, "{data}", "{method}", "{round}"),
    log:
        STUDY / SEARCH / "proposals/{data}/{method}/{round}.log",
    benchmark:
        STUDY / SEARCH / "proposals/{data}/{method}/{round}.benchmark.tsv"
    conda:
        ENVIRONMENT
    resources:
        runtime=PROPOSE.minutes,
        mem_mb=PROPOSE.megabytes,
    shell:
        stage("propose")
