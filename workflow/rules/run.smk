# What a run does as it starts and ends, and what it tells the logger.

import shutil
from collections import Counter

JOBS_OF_RULE = {
    "prepare": PREPARE,
    "propose": PROPOSE,
    "evolve": EVOLVE,
    "fit": FIT,
    "baseline": BASELINES,
    "ensemble": ENSEMBLE,
    "survey": POOL,
    "export": EXPORT,
    "findings": Jobs("findings"),
    "aggregate": AGGREGATE,
    "tables": TABLES,
    "partial_tables": TABLES,
    "figures": FIGURES,
}


def forget_forced_progress():
    """Jobs that the user forces, and those after them, start afresh. Snakemake also calls interrupted jobs forced."""
    asked = workflow.dag_settings
    dag = workflow.dag
    names = {os.path.relpath(name) for name in (*asked.forcerun, *(asked.targets if asked.forcetargets else ()))}
    forced = [job for job in dag.needrun_jobs() if asked.forceall or names & {job.name, *job.output}]
    for job in dag.bfs(dag.depending, *forced):
        if job.name == "evolve":
            Path(str(TRIAL.checkpoint).format(**job.wildcards_dict)).unlink(missing_ok=True)
    if forced:
        shutil.rmtree(SPARE, ignore_errors=True)


def announce_work():
    """Say what will run, and give the logger each job's kind, seconds and threads."""
    from evoensemble.pipeline.forecast import JOB_SECONDS, forecast, rough_time, slowness

    pace = slowness()
    work = {}
    studies = {}
    for job in workflow.dag.needrun_jobs():
        key = JOBS_OF_RULE[job.name].key(job.wildcards) if job.name in JOBS_OF_RULE else job.name
        work[job.jobid] = key, pace * (JOB_SECONDS + SCHEDULE.units.get(key, {}).get("seconds", 0)), job.threads
        if study := job.wildcards_dict.get("study"):
            studies.setdefault(study.partition("/")[0], Counter())[job.name] += 1
    order = list(JOBS_OF_RULE)
    whole = forecast(SCHEDULE, Counter(key for key, _, _ in work.values() if key in SCHEDULE.units), 1, pace)
    lines = [f"{len(work)} jobs to run, with about {rough_time(whole.cpu_seconds)} of CPU time."]
    for study, counts in sorted(studies.items()):
        names = [name for name in dict.fromkeys([*order, *counts]) if name in counts]
        lines.append(f"  {study}: " + ", ".join(f"{counts[name]} {name}" for name in names))
    logger.info("\n".join(lines), extra={"work": (work, workflow.cores if workflow.local_exec else 1)})


onstart:
    PLAN.freeze(ROOT)
    if not workflow.touch:
        forget_forced_progress()
    if IN_CONDA:
        code = Path(os.environ[RUN_VARIABLE], "code")
        code.mkdir()
        # The package alone, without the libraries that are installed beside it.
        (code / "evoensemble").symlink_to(Path(evoensemble.__file__).parent)
    os.environ[launcher.SOCKET_VARIABLE] = WARM if workflow.local_exec else ""
    announce_work()


onsuccess:
    for folder in (SPARE, os.environ[RUN_VARIABLE]):
        shutil.rmtree(folder, ignore_errors=True)
    finished = list(workflow.dag.finished_jobs)
    files = [job.output.screen for job in finished if job.name == "findings"]
    files += [job.log[0] for job in finished if job.name == "partial_tables"]
    texts = [Path(file).read_text(encoding="utf-8").strip() for file in files if Path(file).exists()]
    logger.info("\n\n".join(texts) or "Finished.", extra={"ending": True})


onerror:
    logger.error("The run stopped early. What has finished is kept: run again to carry on.", extra={"ending": True})
