rule ensemble:
    """Combine one pool with one algorithm, and score the result."""
    input:
        settings=ENSEMBLE.settings,
        pool=pool_file,
        train="results/{study}/splits/{data}/seed-{seed}/train.npz",
        validation="results/{study}/splits/{data}/seed-{seed}/validation.npz",
        test="results/{study}/splits/{data}/seed-{seed}/test.npz",
    output:
        outcome="results/{study}/trials/{data}/{config}/{method}/seed-{seed}/ensembles/{algorithm}.npz",
    log:
        "results/{study}/trials/{data}/{config}/{method}/seed-{seed}/logs/ensemble-{algorithm}.log",
    group:
        POOL.group
    conda:
        ENVIRONMENT
    resources:
        runtime=ENSEMBLE.minutes,
        mem_mb=ENSEMBLE.megabytes,
        group_share=POOL.share,
    shell:
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage ensemble --minutes {resources.runtime}'
        " --settings {input.settings:q} --inputs {input.pool:q} --outputs {output:q} --log {log:q}"


rule survey:
    """Score one pool's members and snapshots, for the figures."""
    input:
        settings=POOL.settings,
        pool=pool_file,
        history=history_file,
        train="results/{study}/splits/{data}/seed-{seed}/train.npz",
        validation="results/{study}/splits/{data}/seed-{seed}/validation.npz",
        test="results/{study}/splits/{data}/seed-{seed}/test.npz",
    output:
        survey="results/{study}/trials/{data}/{config}/{method}/seed-{seed}/survey.json",
    log:
        "results/{study}/trials/{data}/{config}/{method}/seed-{seed}/logs/survey.log",
    group:
        POOL.group
    conda:
        ENVIRONMENT
    resources:
        runtime=POOL.minutes,
        mem_mb=POOL.megabytes,
        group_share=POOL.share,
    shell:
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage survey --minutes {resources.runtime}'
        " --settings {input.settings:q} --inputs {input.pool:q} --outputs {output:q} --log {log:q}"


rule baseline:
    """Train and score one competitor."""
    input:
        settings=BASELINE.settings,
        split="results/{study}/splits/{data}/seed-{seed}/split.json",
        train="results/{study}/splits/{data}/seed-{seed}/train.npz",
        validation="results/{study}/splits/{data}/seed-{seed}/validation.npz",
        test="results/{study}/splits/{data}/seed-{seed}/test.npz",
    output:
        outcome="results/{study}/trials/{data}/default/baseline/seed-{seed}/baselines/{algorithm}.npz",
    log:
        "results/{study}/trials/{data}/default/baseline/seed-{seed}/logs/{algorithm}.log",
    group:
        BASELINE.group
    conda:
        ENVIRONMENT
    resources:
        runtime=BASELINE.minutes,
        mem_mb=BASELINE.megabytes,
        group_share=BASELINE.share,
    shell:
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage baseline --minutes {resources.runtime}'
        " --settings {input.settings:q} --inputs {input.split:q} --outputs {output:q} --log {log:q}"


rule export:
    """Save one trial's chosen networks as a model."""
    input:
        settings=EXPORT.settings,
        outcome="results/{study}/trials/{data}/{config}/{method}/seed-{seed}/ensembles/{algorithm}.npz",
        pool=pool_file,
    output:
        model="results/{study}/trials/{data}/{config}/{method}/seed-{seed}/models/{algorithm}.npz",
    log:
        "results/{study}/trials/{data}/{config}/{method}/seed-{seed}/logs/export-{algorithm}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        runtime=EXPORT.minutes,
        mem_mb=EXPORT.megabytes,
    shell:
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage export --minutes {resources.runtime}'
        " --settings {input.settings:q} --inputs {input.outcome:q} --outputs {output:q} --log {log:q}"
