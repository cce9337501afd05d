"""Snakemake's logger plug-in, fed records as Snakemake writes them."""

import heapq
import logging

import numpy as np
import pytest
from snakemake.settings.types import OutputSettings
from snakemake_interface_logger_plugins.common import LogEvent

from snakemake_logger_plugin_evoensemble import LogHandler, LogHandlerSettings, display
from snakemake_logger_plugin_evoensemble.progress import Progress
from tests.workflow.lab import wait_for


def simulate(jobs, true_seconds, cores):
    """The status whenever a job ends, and the run's length."""
    now, running, statuses = 0.0, [], []
    progress = Progress(jobs, cores, clock=lambda: now)
    waiting = list(jobs)
    while waiting or running:
        while waiting and len(running) < cores:
            progress.start(job := waiting.pop(0))
            heapq.heappush(running, (now + true_seconds[job], job))
        now, job = heapq.heappop(running)
        progress.finish(job)
        statuses.append(progress.status())
    return statuses, now


@pytest.mark.parametrize("slowness", [0.3, 1, 4])
def test_progress_follows_the_work_and_learns_the_machines_pace(slowness):
    kinds = [("short", 0.5, 1)] * 400 + [("long", 20.0, 1)] * 30 + [("last", 40.0, 1)] * 2
    noise = np.random.default_rng(0).uniform(0.7, 1.3, len(kinds))
    statuses, length = simulate(dict(enumerate(kinds)), slowness * noise * [kind[1] for kind in kinds], cores=2)
    assert statuses[399].share < 0.3  # with nine tenths of the jobs done
    assert all(abs(status.share - status.elapsed / length) < 0.1 for status in statuses)
    assert all(0.5 < status.left / (length - status.elapsed) < 2 for status in statuses[200:-3])
    assert statuses[-1].share == 1


def test_a_job_that_outlasts_its_estimate_is_not_shown_as_done():
    now = 0.0
    progress = Progress({1: ("figures", 5.0, 1)}, 8, clock=lambda: now)
    progress.start(1)
    now = 100.0
    assert progress.status().share < 0.9 and progress.status().left > 10


def test_one_slow_short_job_does_not_upset_the_forecast_of_a_long_run():
    statuses, length = simulate({0: ("baseline", 30.0, 1), 1: ("evolve", 18_000.0, 1)}, [150, 18_000], cores=1)
    assert statuses[0].left < 1.5 * length


def tell(handler, message, level=logging.INFO, **more):
    handler.handle(logging.makeLogRecord({"msg": message, "levelno": level, **more}))


def started(full=False):
    handler = LogHandler(OutputSettings(), LogHandlerSettings(full))
    tell(handler, "Building DAG of jobs...")
    tell(handler, "A setting is never read.", logging.WARNING)
    tell(handler, "2 jobs to run.", work=({1: ("a", 5.0, 1), 2: ("a", 5.0, 1)}, 1))
    tell(handler, "Select jobs to execute...")
    return handler


def test_without_a_terminal_it_prints_lines_and_then_the_findings(capsys, monkeypatch):
    monkeypatch.setattr(display, "FIRST_PAUSE", 0.01)
    handler, said = started(), []
    wait_for(lambda: said.append(capsys.readouterr().err) or "0 of 2 jobs" in "".join(said), seconds=20)
    tell(handler, "The [b]findings", ending=True)
    assert "".join(said).splitlines()[:2] == ["A setting is never read.", "2 jobs to run."]
    assert "Select jobs" not in "".join(said) and capsys.readouterr().out == "The [b]findings\n"


def test_the_full_log_is_one_flag_away(capsys):
    started(full=True).close()
    assert "Select jobs" in capsys.readouterr().err


def test_a_failed_group_shows_only_the_logs_at_fault(capsys, tmp_path):
    logs = {"good": "Generation 6 of 6: finished.", "bad": "Error: no such column", "slurm": "CANCELLED"}
    for name, text in logs.items():
        (tmp_path / name).write_text(text)
    handler = started()
    for members, shown in (["good", "bad", "never started"], "bad"), (["good"], "slurm"):
        jobs = [{"log": [str(tmp_path / name)]} for name in members]
        about = {"groupid": "g", "job_error_info": jobs, "aux_logs": [str(tmp_path / "slurm")]}
        tell(handler, "Error in group g", logging.ERROR, event=LogEvent.GROUP_ERROR, **about)
        said = capsys.readouterr().err
        assert [name for name, text in logs.items() if text in said] == [shown]
    handler.close()
