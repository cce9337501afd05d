# A run freezes its settings when it starts, and jobs read nothing else.


onstart:
    from evoensemble.pipeline import warm_server

    PLAN.freeze(ROOT)
    if not workflow.touch:
        forget_forced_progress()
    if IN_CONDA:
        code = Path(os.environ[VARIABLE], "code")
        code.mkdir()
        (code / "evoensemble").symlink_to(Path(warm.__file__).parents[1])  # alone, without the libraries beside it
    elif workflow.local_exec:
        warm_server.start()


onsuccess:
    for folder in (SPARE, os.environ[VARIABLE]):
        shutil.rmtree(folder, ignore_errors=True)
    if any(job.name == "findings" for job in workflow.dag.finished_jobs):
        print((RESULTS / FINDINGS / "findings.md").read_text(encoding="utf-8"))


localrules:
    settings,


rule settings:
    """Put a unit's settings in place, and remove those that they replace."""
    output:
        settings=RESULTS / "{folder}/settings/{unit}/{digest}.json",
    log:
        RESULTS / "{folder}/settings/{unit}/{digest}.log",
    wildcard_constraints:
        folder=f"[^/]+|{NAME}/{SEARCH}",
        digest="[0-9a-f]{24}",
    conda:
        ENVIRONMENT
    shell:
        "exec 2>{log}; rm -f $(dirname {output})/*.json; "
        'cp "$EVOENSEMBLE_RUN/{wildcards.digest}.json" {output}.new; mv {output}.new {output}'
