localrules:
    propose,


rule evolve:
    """Evolve one population. Its checkpoint is not an output, so it outlives a failed job."""
    input:
        EVOLVE.settings,
        rules.prepare.output.description,
        EVOLVE.inputs,
    output:
        TRIAL.pool,
        TRIAL.history,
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
        stage("evolve")


rule fit:
    """Train one set of agents."""
    input:
        FIT.settings,
        rules.prepare.output.description,
    output:
        TRIAL.agents,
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
        stage("fit")


rule propose:
    """Choose the settings of one round of a sweep, or its winner."""
    input:
        settings=PROPOSE.settings,
        earlier=PROPOSE.inputs,
    output:
        proposal(STUDY, "{data}", "{method}", "{round}"),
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
        stage("propose", "{input.settings}")
