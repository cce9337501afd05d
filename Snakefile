# Evolve ensembles, combine them, and compare the methods. The studies are in config.yaml.

from snakemake.utils import min_version

min_version("9.27")

# A cluster job reads the run as it was frozen at its start, and not a file that may have been edited since.
if workflow.is_main_process:

    configfile: str(workflow.current_basedir.join("config.yaml"))


# A workflow that uses this one as a module keeps the front page of its own report.
if workflow.modifier.is_main_snakefile():

    report: "workflow/report/findings.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/internals.smk"
include: "workflow/rules/slurm.smk"
include: "workflow/rules/run.smk"
include: "workflow/rules/settings.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/pools.smk"
include: "workflow/rules/ensembles.smk"
include: "workflow/rules/analysis.smk"


# Every study's tables and figures, and the findings.
rule all:
    default_target: True
    input:
        expand("results/_findings/{file}", file=["findings.md", "findings.html", "screen.txt"]),
        expand("results/{study}/{part}", study=SCHEDULE.studies, part=["study.json", "tables", "figures"]),
        expand("results/{study}/{name}.csv", study=SCHEDULE.studies, name=TIDY),
        all_splits,
        analysis_settings,


rule splits:
    """Only the splits, whose rows.csv lists each row's part: for training models elsewhere."""
    input:
        all_splits,


rule models:
    """Every trial's chosen ensemble of networks, as a model file. Having no output, it says each time where they are."""
    input:
        all_models,
    log:
        closing_words="results/_findings/models.log",
    localrule: True
    conda:
        "workflow/envs/evoensemble.yaml"
    params:
        text=where_models_are,
    shell:
        "echo {params.text:q} >{log:q}"


rule partial:
    """Tables from the trials that have finished, in results/STUDY/partial."""
    input:
        expand("results/{study}/{part}", study=SCHEDULE.studies, part=["partial", "logs/partial.done"]),
