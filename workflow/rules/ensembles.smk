localrules:
    export,


rule ensemble:
    """Combine one pool with one algorithm, and score the result."""
    input:
        algorithm_settings,
        pool_file,
    output:
        TRIAL.outcome("{algorithm}"),
    log:
        TRIAL.folder / "logs/ensemble-{algorithm}.log",
    benchmark:
        TRIAL.folder / "logs/ensemble-{algorithm}.benchmark.tsv"
    group:
        POOL.group
    conda:
        ENVIRONMENT
    resources:
        runtime=POOL.minutes,
        mem_mb=POOL.megabytes,
        group_share=POOL.share,
    shell:
        stage("ensemble")


rule survey:
    """Score one pool's members and snapshots, for the figures."""
    input:
        POOL.settings,
        pool_file,
    output:
        TRIAL.survey,
    log:
        TRIAL.folder / "logs/survey.log",
    benchmark:
        TRIAL.folder / "logs/survey.benchmark.tsv"
    group:
        POOL.group
    conda:
        ENVIRONMENT
    resources:
        runtime=POOL.minutes,
        mem_mb=POOL.megabytes,
        group_share=POOL.share,
    shell:
        stage("survey")


rule baseline:
    """Train and score one competitor."""
    input:
        BASELINES.settings,
        rules.prepare.output.description,
    output:
        TrialFiles(STUDY, "{data}", "default", BASELINE, "{seed}").outcome("{algorithm}"),
    log:
        STUDY / "trials/{data}/default" / BASELINE / "seed-{seed}/logs/{algorithm}.log",
    benchmark:
        STUDY / "trials/{data}/default" / BASELINE / "seed-{seed}/logs/{algorithm}.benchmark.tsv"
    group:
        BASELINES.group
    conda:
        ENVIRONMENT
    resources:
        runtime=BASELINES.minutes,
        mem_mb=BASELINES.megabytes,
        group_share=BASELINES.share,
    shell:
        stage("baseline")


rule export:
    """Save one trial's chosen networks as a model."""
    input:
        EXPORT.settings,
        rules.ensemble.output,
    output:
        TRIAL.model("{algorithm}"),
    log:
        TRIAL.folder / "logs/export-{algorithm}.log",
    benchmark:
        TRIAL.folder / "logs/export-{algorithm}.benchmark.tsv"
    conda:
        ENVIRONMENT
    resources:
        runtime=EXPORT.minutes,
        mem_mb=EXPORT.megabytes,
    shell:
        stage("export")
