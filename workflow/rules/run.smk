# What a run does as it starts and ends, and what it tells the logger.

import shutil
from collections import Counter

from evoensemble.storage.layout import CHECKPOINT, SPARE


def add_handlers():
    """Snakemake skips a module's `onstart`, `onsuccess` and `onerror`, so ours join those of the main Snakefile.

    They serve every use that it makes of this workflow, under whatever names and prefixes.
    """
    main = workflow.globals
    if main.get("HAS_EVOENSEMBLE_HANDLERS"):
        return
    main["HAS_EVOENSEMBLE_HANDLERS"] = True
    workflow.onstart(in_turn(start_run, main.get("onstart")))
    workflow.onsuccess(in_turn(end_run, main.get("onsuccess")))
    workflow.onerror(in_turn(report_failure, main.get("onerror")))


def in_turn(ours, users):
    def handler(log):
        ours()
        if users:
            users(log=log)

    return handler


def view_of(job):
    """The `Jobs` that gives this job its settings, or None. A rule's name would not do, since modules rename rules."""
    view = getattr(job.rule.input.get("settings"), "__self__", None)
    return view if hasattr(view, "schedule") else None


def jobs_of_kind(kind, jobs):
    return [job for job in jobs if (view := view_of(job)) and view.kind == kind]


def start_run():
    if workflow.touch:
        refuse_to_touch_other_results()
        return
    forget_forced_progress()
    forget_deleted_progress()
    announce_work()
    follow_slurm()


def refuse_to_touch_other_results():
    """Each result records the settings and code that made it, and no time stamp changes those."""
    for job in workflow.dag.needrun_jobs():
        if not view_of(job) or Path(job.input.settings).exists():
            continue
        for output in job.output:
            if Path(output).exists():
                sys.exit(
                    f"--touch cannot mark {output} as up to date: it comes from other settings, data or code. "
                    "Nothing was touched. Run without --touch, or undo the change."
                )


def forget_forced_progress():
    """Jobs that the user forces, and those after them, start afresh. Snakemake also calls interrupted jobs forced."""
    asked = workflow.dag_settings
    dag = workflow.dag
    forced_targets = asked.targets if asked.forcetargets else ()
    names = {os.path.relpath(name) for name in (*asked.forcerun, *forced_targets)}
    forced = [job for job in dag.needrun_jobs() if asked.forceall or names & {job.name, *job.output}]
    rerun = list(dag.bfs(dag.depending, *forced))
    for job in jobs_of_kind("evolve", rerun):
        Path(job.output.pool).with_name(CHECKPOINT).unlink(missing_ok=True)
    remove_spares(rerun)


def forget_deleted_progress():
    """`--delete-all-output` leaves checkpoints, which are no outputs. They go before a later run can resume from them.

    A data set has a settings file from its first job on, so one that has none starts from nothing.
    """
    by_settings = {job.input.settings: job for job in jobs_of_kind("prepare", workflow.dag.needrun_jobs())}
    new = [job for settings, job in by_settings.items() if not any(Path(settings).parent.glob("*.json"))]
    for job in new:
        trials = Path(view_of(job).schedule.results, job.wildcards.study, "trials", job.wildcards.data)
        for file in trials.glob(f"*/*/seed-*/{CHECKPOINT}"):
            file.unlink()
    remove_spares(new)


def remove_spares(jobs):
    for results in {view.schedule.results for view in map(view_of, jobs) if view}:
        shutil.rmtree(Path(results, SPARE), ignore_errors=True)


def announce_work():
    """Say what will run, and give the logger each job's kind, seconds and threads."""
    from evoensemble.pipeline.forecast import JOB_SECONDS, rough_time, slowness

    pace = slowness()
    work = {}
    studies = {}
    for job in workflow.dag.needrun_jobs():
        kind = job.name
        seconds = JOB_SECONDS
        view = view_of(job)
        if view and not job.input.get("folder"):  # one table or figure is there already
            kind = view.key(job.wildcards)
            seconds += view.unit(job.wildcards)["seconds"]
        work[job.jobid] = kind, pace * seconds, job.threads
        study = job.wildcards_dict.get("study", "").partition("/")[0]
        if study and study != "_findings":
            studies.setdefault(study, Counter())[job.name] += 1

    order = [each.name for each in workflow.rules]
    cpu_seconds = sum(seconds for _, seconds, _ in work.values())
    lines = [f"{len(work)} jobs to run, with about {rough_time(cpu_seconds)} of CPU time."]
    for study, counts in sorted(studies.items()):
        names = [name for name in order if name in counts]
        lines.append(f"  {study}: " + ", ".join(f"{counts[name]} {name}" for name in names))
    logger.info("\n".join(lines), extra={"work": (work, workflow.cores if workflow.local_exec else 1)})


def end_run():
    """Print the findings, and whatever else the rules that ran have called their `closing_words`."""
    if workflow.touch:
        logger.info("The outputs that exist were touched. Nothing was run.", extra={"ending": True})
        return
    finished = list(workflow.dag.finished_jobs)
    remove_spares(finished)
    files = [job.output.get("closing_words") or job.log.get("closing_words") for job in finished]
    texts = [Path(file).read_text(encoding="utf-8").strip() for file in files if file and Path(file).exists()]
    logger.info("\n\n".join(texts) or "Finished.", extra={"ending": True})


def report_failure():
    logger.error("The run stopped early. What has finished is kept: run again to carry on.", extra={"ending": True})
