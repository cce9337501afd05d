rule download:
    """A data set that is neither bundled nor in data_dir."""
    output:
        table="results/_downloads/{name}.csv.gz",
    log:
        "results/_downloads/{name}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        'PYTHONPATH="$EVOENSEMBLE_RUN/code" "$EVOENSEMBLE_PYTHON" -m evoensemble.pipeline.stages.download'
        " {wildcards.name} {output:q} >{log:q} 2>&1"


rule prepare:
    """Split one data set under one seed, and fit its preprocessing."""
    input:
        settings=PREPARE.settings,
        download=ancient(PREPARE.inputs),
    output:
        train="results/{study}/splits/{data}/seed-{seed}/train.npz",
        validation="results/{study}/splits/{data}/seed-{seed}/validation.npz",
        test="results/{study}/splits/{data}/seed-{seed}/test.npz",
        description="results/{study}/splits/{data}/seed-{seed}/split.json",
        listing="results/{study}/splits/{data}/seed-{seed}/rows.csv",
    log:
        "results/{study}/splits/{data}/seed-{seed}/prepare.log",
    group:
        PREPARE.group
    conda:
        ENVIRONMENT
    resources:
        runtime=PREPARE.minutes,
        mem_mb=PREPARE.megabytes,
        group_share=PREPARE.share,
    shell:
        '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER" --stage prepare --minutes {resources.runtime}'
        " --settings {input.settings:q} --inputs {input.download:q} --outputs {output:q} --log {log:q}"
