# What Snakemake has no option for. pyproject.toml bounds its version, and tests fail if one of these has moved.

import inspect
from functools import cache

import snakemake.io
from snakemake.common import overwrite_function_params
from snakemake.resources import Resource


async def checksum(file, *arguments, compute=snakemake.io._IOFile.checksum, known={}, **options):
    """Snakemake reads each of a finished job's inputs again for each of its outputs: for `aggregate`, thousands."""
    if options or file.is_storage or not os.path.isfile(file):
        return await compute(file, *arguments, **options)
    status = os.stat(file)
    key = str(file), status.st_ino, status.st_mtime_ns, status.st_size, arguments
    if key not in known:
        known[key] = await compute(file, *arguments)
    return known[key]


snakemake.io._IOFile.checksum = checksum


def remember_parameters(*functions):
    """Snakemake inspects a function's signature twice for each call, which takes a sixth of a large dry run."""
    for function in functions:
        overwrite_function_params(function, inspect.signature(function).parameters)


remember_parameters(Resource.evaluate, pool_file, history_file, *filter(inspect.isfunction, vars(Jobs).values()))


def notice_forgotten_jobs():
    """Slurm's plug-in waits for ever for a job that has aged out of `squeue`, and for all jobs once a query fails."""
    import snakemake_executor_plugin_slurm as slurm

    check = slurm.Executor.check_active_jobs
    query = slurm.query_job_status

    def last_state(job):
        """Outputs from before this run prove nothing: the job may have been cancelled while it waited."""
        start = Path(os.environ[RUN_VARIABLE], "run.json").stat().st_mtime
        files = map(Path, job.products(include_logfiles=False))
        return "COMPLETED" if all(file.exists() and file.stat().st_mtime >= start for file in files) else "FAILED"

    def check_active_jobs(executor, submissions):
        async def query_job_status(command, logger):
            is_queue = command.startswith("squeue")
            if is_queue:
                command += " --all --array"
            states, seconds = await query(command, logger)
            if states is None:
                return {}, 0.0  # no news of any job, so each is asked after again
            gone = [sent for sent in submissions if is_queue and sent.external_jobid not in states]
            return states | {sent.external_jobid: last_state(sent.job) for sent in gone}, seconds

        slurm.query_job_status = query_job_status
        return check(executor, submissions)

    slurm.Executor.check_active_jobs = check_active_jobs
    slurm.get_min_job_age = lambda: sys.maxsize  # or it turns to `sacct`, which needs accounting


@cache
def adjust_snakemake():
    """Input functions call this, because these settings do not exist yet while the Snakefile is read."""
    if workflow.execution_settings is None:  # a report, or a listing
        return
    if workflow.is_main_process:
        os.environ[launcher.SOCKET_VARIABLE] = WARM if workflow.local_exec else ""
        add_handlers()
    if workflow.remote_exec:
        workflow.execution_settings.keep_going = True  # a failing trial must not stop the rest of its group
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):  # Snakemake's default, and not the user's wish
        # Under any limit, each finished job leaves a timer that wakes the scheduler for ever, until it fills a core.
        workflow.scheduling_settings.max_jobs_per_timespan = None
    if is_for_cluster():
        workflow.register_resource("group_share", 100)  # also inside a submission, which lays its group out again
        threads = max(unit.get("threads", 1) for unit in SCHEDULE.units.values())
        if threads > SCHEDULE.max_cores:
            logger.warning(
                f"Jobs that ask for {threads} `threads` get only {SCHEDULE.max_cores}. Raise `cores` in the profile."
            )
    if workflow.non_local_exec and not workflow.remote_exec:
        notice_forgotten_jobs()
    sizes = {batch: max(1, SCHEDULE.trials_per_submission(batch)) for batch in SCHEDULE.batches}
    workflow.group_settings.group_components = sizes | dict(workflow.group_settings.group_components)
