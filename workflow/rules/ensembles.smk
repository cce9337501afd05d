localrules:
    export,


rule ensemble:
    """Combine one pool with one algorithm, and score the result."""
    input:
        **ROWS,
        settings=ENSEMBLE.settings,
        pool=pool_file,
    output:
        outcome=TRIAL.outcome("{algorithm}"),
    log:
        TRIAL.folder / "logs/ensemble-{algorithm}.log",
    benchmark:
        TRIAL.folder / "logs/ensemble-{algorithm}.benchmark.tsv"
    group:
        POOL.group
    conda:
        ENVIRONMENT
    resources:
        runtime=ENSEMBLE.minutes,
        mem_mb=ENSEMBLE.megabytes,
        group_share=POOL.share,
    shell:
        stage("ensemble", "pool")


rule survey:
    """Score one pool's members and snapshots, for the figures."""
    input:
        **ROWS,
        settings=POOL.settings,
        pool=pool_file,
        history=history_file,
    output:
        survey=TRIAL.survey,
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
        stage("survey", "pool")


rule baseline:
    """Train and score one competitor."""
    input:
        **ROWS,
        settings=BASELINES.settings,
        split=SPLIT.description,
    output:
        outcome=TrialFiles(STUDY, "{data}", "default", BASELINE, "{seed}").outcome("{algorithm}"),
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
        stage("baseline", "split")


rule export:
    """Save one trial's chosen networks as a model."""
    input:
        settings=EXPORT.settings,
        outcome=rules.ensemble.output.outcome,
        pool=pool_file,
    output:
        model=TRIAL.model("{algorithm}"),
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
        stage("export", "outcome")
