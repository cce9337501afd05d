# What Slurm's plug-in has no option for. tests/workflow/test_cluster.py fails without any one of these changes.

import os
import shlex
import sys
import tempfile
from pathlib import Path

from evoensemble.pipeline import slurm as slurm_reports  # a Snakefile may have a `slurm` of its own
from evoensemble.pipeline.schedule import SUBMISSION_CORES


def follow_slurm():
    """Call this once, when the run's work has been announced. It does nothing unless the executor is Slurm."""
    if workflow.executor_plugin.name != "slurm":
        return
    import snakemake_executor_plugin_slurm as plugin

    put_floor_under_time_limits(plugin)
    watch_submissions(plugin)
    announce_submissions()


def put_floor_under_time_limits(plugin):
    """The floor cannot be in the rules' `runtime`, which Snakemake adds up over a group's hundreds of jobs."""
    limits = workflow.global_resources
    if "min_minutes" not in limits:
        return
    least = limits["min_minutes"].value
    most = limits["max_minutes"].value if "max_minutes" in limits else None
    usual_command = plugin.get_submit_command

    def get_submit_command(job, *arguments, **options):
        command = usual_command(job, *arguments, **options)
        if minutes := job.resources.get("runtime"):
            request = slurm_reports.minutes_to_request(minutes, attempt=job.attempt, least=least, most=most)
            command = command.replace(f" -t {minutes} ", f" -t {request} ", 1)
        return command

    plugin.get_submit_command = get_submit_command


def watch_submissions(plugin):
    """Ask Slurm in the plug-in's place.

    The plug-in asks for no node, and says nothing of why a group failed. It also waits for ever for a job that has aged
    out of `squeue`, for one that `sacct` calls "CANCELLED by 1000", and for all jobs once a query has failed.
    """
    usual_check = plugin.Executor.check_active_jobs
    last_reports = {}
    with tempfile.TemporaryFile(
        dir=".snakemake"
    ) as file:  # by the file system's clock, which may not be this machine's
        run_began = os.fstat(file.fileno()).st_mtime

    def check_active_jobs(executor, submissions):
        async def query_job_status(command, _):
            return submission_states(shlex.split(command), submissions, last_reports, run_began), 0.0

        plugin.query_job_status = query_job_status
        return usual_check(executor, submissions)

    plugin.Executor.check_active_jobs = check_active_jobs
    plugin.get_min_job_age = lambda: sys.maxsize  # or it turns to `sacct`, which needs accounting


def submission_states(command, submissions, last_reports, run_began):
    """Tell the logger what Slurm says of each submission, and return the states by job id for the plug-in."""
    reports = slurm_reports.query(command)
    if reports is None:
        return {}  # no news of any job, so each is asked after again

    has_accounting = command[0] == "sacct"
    states = {job_id: status.state for job_id, status in reports.items()}
    queue = {}
    for submission in submissions:
        job_id = submission.external_jobid
        if has_accounting and job_id not in reports:
            continue  # the database has yet to hear of it
        status = reports.get(job_id) or report_from_outputs(submission.job, run_began)
        earlier = last_reports.get(job_id)
        if status.has_failed and not (earlier and earlier.has_failed):
            status = slurm_reports.diagnose(status, earlier, submission.aux["slurm_logfile"])
            logger.error(slurm_reports.describe_failure(job_id, status), extra={"failed_submission": job_id})
        elif slurm_reports.was_requeued(status, earlier):
            logger.warning(slurm_reports.describe_requeue(job_id, earlier.node))
        if status.state != "COMPLETING":  # which has already given up its node
            last_reports[job_id] = status
        # For some failures the plug-in would ask `sacct` for more, or wait for a requeue that is not coming.
        states[job_id] = slurm_reports.FAILED if status.has_failed and not has_accounting else status.state
        queue[str(submission.job.jobid)] = (status.is_waiting, status.seconds)

    waiting = sum(is_waiting for is_waiting, _ in queue.values())
    logger.info(f"{waiting} of {len(queue)} submissions wait in Slurm's queue.", extra={"queue": queue})
    return states


def report_from_outputs(job, run_began):
    """For a job that `squeue` has forgotten. Outputs from before this run prove nothing: it may never have started."""
    files = map(Path, job.products(include_logfiles=False))
    is_complete = all(file.exists() and file.stat().st_mtime >= run_began for file in files)
    return slurm_reports.Report(slurm_reports.COMPLETED if is_complete else slurm_reports.FAILED)


def announce_submissions():
    """Tell the logger which jobs are submitted together, and which submissions must finish before each."""
    dag = workflow.dag
    name_of = {job: str((dag.get_job_group(job) or job).jobid) for job in dag.needrun_jobs()}
    submissions = {}
    for job, name in name_of.items():
        submission = submissions.setdefault(name, {"jobs": [], "after": set(), "is_local": job.is_local})
        submission["jobs"].append(job.jobid)
        submission["after"] |= {name_of[other] for other in dag.job_dependencies(job) if other in name_of} - {name}
    count = sum(not submission["is_local"] for submission in submissions.values())
    layout = {"submissions": submissions, "group_cores": SUBMISSION_CORES, "slots": workflow.nodes}
    logger.info(f"They go to Slurm in {count} submissions.", extra={"layout": layout})
