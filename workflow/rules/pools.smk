rule evolve:
    """Evolve one population. Its checkpoint cannot be an output, which Snakemake deletes when a job starts or fails."""
    input:
        settings=EVOLVE.settings,
        split="results/{study}/splits/{data}/seed-{seed}/split.json",
        train="results/{study}/splits/{data}/seed-{seed}/train.npz",
        proposal=EVOLVE.inputs,  # only in a sweep
    output:
        pool="results/{study}/trials/{data}/{config}/{method}/seed-{seed}/pool.npz",
        history="results/{study}/trials/{data}/{config}/{method}/seed-{seed}/history.npz",
    log:
        "results/{study}/trials/{data}/{config}/{method}/seed-{seed}/logs/evolve.log",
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
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage evolve --threads {threads}'
        " --minutes {resources.runtime} --settings {input.settings:q}"
        " --inputs {input.split:q} {input.proposal:q} --outputs {output:q} --log {log:q}"


rule fit:
    """Train one set of agents."""
    input:
        settings=FIT.settings,
        split="results/{study}/splits/{data}/seed-{seed}/split.json",
        train="results/{study}/splits/{data}/seed-{seed}/train.npz",
        validation="results/{study}/splits/{data}/seed-{seed}/validation.npz",
        test="results/{study}/splits/{data}/seed-{seed}/test.npz",
    output:
        pool="results/{study}/trials/{data}/{config}/{method}/seed-{seed}/agents.npz",
    log:
        "results/{study}/trials/{data}/{config}/{method}/seed-{seed}/logs/fit.log",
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
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage fit --threads {threads}'
        " --minutes {resources.runtime} --settings {input.settings:q}"
        " --inputs {input.split:q} --outputs {output:q} --log {log:q}"


rule propose:
    """Choose the settings of one round of a sweep, or its winner."""
    input:
        settings=PROPOSE.settings,
        earlier=PROPOSE.inputs,
    output:
        proposal="results/{study}/search/proposals/{data}/{method}/{round}.json",
    log:
        "results/{study}/search/proposals/{data}/{method}/{round}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        runtime=PROPOSE.minutes,
        mem_mb=PROPOSE.megabytes,
    shell:
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage propose --minutes {resources.runtime}'
        " --settings {input.settings:q} --outputs {output:q} --log {log:q}"
