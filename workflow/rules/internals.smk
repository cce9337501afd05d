# What Snakemake has no option for. pyproject.toml bounds its version, and tests fail if one of these has moved.

import gc
import inspect
from functools import cache, lru_cache

import snakemake.io
from snakemake.common import overwrite_function_params
from snakemake.jobs import Job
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

if workflow.output_settings.dryrun:
    # It formats each job's command three times in a row, which takes a tenth of a large dry run.
    Job.shellcmd = property(lru_cache(maxsize=1)(Job.shellcmd.fget))
    gc.set_threshold(50_000)  # the jobs are millions of objects, and none of them is garbage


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
    sizes = {batch: max(1, SCHEDULE.trials_per_submission(batch)) for batch in SCHEDULE.batches}
    workflow.group_settings.group_components = sizes | dict(workflow.group_settings.group_components)
