localrules:
    download,


rule download:
    """A data set that is neither bundled nor in data_dir."""
    output:
        table=RESULTS / "_downloads/{name}.csv.gz",
    log:
        RESULTS / "_downloads/{name}.log",
    conda:
        ENVIRONMENT
    shell:
        '"$EVOENSEMBLE_PYTHON" -m evoensemble.pipeline.stages.download {wildcards.name} {output} >{log} 2>&1'


rule prepare:
    """Split one data set under one seed, and fit its preprocessing."""
    input:
        settings=PREPARE.settings,
        download=ancient(PREPARE.inputs),
    output:
        **ROWS,
        description=SPLIT.description,
        listing=SPLIT.listing,
    log:
        SPLIT.folder / "prepare.log",
    benchmark:
        SPLIT.folder / "prepare.benchmark.tsv"
    group:
        PREPARE.group
    conda:
        ENVIRONMENT
    resources:
        runtime=PREPARE.minutes,
        mem_mb=PREPARE.megabytes,
        group_share=PREPARE.share,
    shell:
        stage("prepare", "download")
