"""Reading Slurm's answers and logs."""

import pytest

from evoensemble.pipeline import slurm
from evoensemble.pipeline.slurm import Report

STAMP = "CANCELLED AT 2026-01-05T10:00:00"


def answer(monkeypatch, folder, command, text, status=0):
    (folder / command).write_text(f"#!/bin/sh\nprintf '{text}'\nexit {status}")
    (folder / command).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


def test_the_queue_is_read_with_each_form_of_duration(monkeypatch, tmp_path):
    answer(
        monkeypatch,
        tmp_path,
        "squeue",
        "1|PENDING||0:00\n2|RUNNING|a|1-02:03:04\n3|TIMEOUT|b|1:00:07\n4|RUNNING|c|INVALID",
    )
    assert slurm.query(["squeue"]) == {
        "1": Report("PENDING", "", 0),
        "2": Report("RUNNING", "a", 93_784),
        "3": Report("TIMEOUT", "b", 3607),
        "4": Report("RUNNING", "c", None),
    }
    answer(monkeypatch, tmp_path, "sacct", "5|CANCELLED by 7|None assigned|00:00:00")
    assert slurm.query(["sacct"]) == {"5": Report("CANCELLED", "", 0)}


def test_no_answer_is_not_an_empty_queue(monkeypatch, tmp_path):
    answer(monkeypatch, tmp_path, "squeue", "", status=1)
    assert slurm.query(["squeue"]) is None
    assert slurm.query(["sacct"]) is None


@pytest.mark.parametrize(
    ("log", "state"),
    [
        (f"slurmstepd: error: *** JOB 9 ON n2 {STAMP} DUE TO TIME LIMIT ***", "TIMEOUT"),
        (f"slurmstepd: error: *** JOB 9 ON n2 {STAMP} DUE TO NODE FAILURE, SEE SLURMCTLD LOG ***", "NODE_FAIL"),
        (f"slurmstepd: error: *** JOB 9 ON n2 {STAMP} ***", "CANCELLED"),
        (f"error: Exceeded job memory limit\nerror: *** JOB 9 ON n2 {STAMP} ***", "OUT_OF_MEMORY"),
        ("host: n2\nslurmstepd: error: Detected 1 oom-kill event(s) in StepId=9.0.", "OUT_OF_MEMORY"),
        ("host: n2\nError in rule evolve", "FAILED"),
    ],
)
def test_the_log_tells_of_a_job_that_the_queue_forgot(tmp_path, log, state):
    (tmp_path / "9.log").write_text(log)
    assert slurm.diagnose(Report("FAILED"), None, tmp_path / "9.log") == Report(state, "n2")


def test_a_lost_node_is_known_from_the_poll_before(tmp_path):
    report = slurm.diagnose(Report("NODE_FAIL"), Report("RUNNING", "n1", 5), tmp_path / "missing.log")
    assert slurm.describe_failure("9", report) == "Slurm job 9 was lost in a node failure (NODE_FAIL) on node n1."


@pytest.mark.parametrize(
    ("node_state", "words"), [("down*", "(NODE_FAIL) on node a"), ("mixed", "(REQUEUED) on node a")]
)
def test_a_requeue_is_blamed_on_the_node_only_if_that_is_down(monkeypatch, tmp_path, node_state, words):
    running = Report("RUNNING", "a", 60)
    assert slurm.was_requeued(Report("PENDING"), running)
    assert slurm.was_requeued(Report("RUNNING", "b", 5), running)
    assert not slurm.was_requeued(Report("COMPLETED", "a", 70), running)
    assert not slurm.was_requeued(running, Report("PENDING"))
    answer(monkeypatch, tmp_path, "sinfo", node_state)
    assert words in slurm.describe_requeue("9", "a")


def test_the_floor_leaves_long_requests_alone():
    assert slurm.minutes_to_request(90, attempt=2, least=10, most=1440) == 90
    assert slurm.minutes_to_request(4, attempt=3, least=10, most=None) == 40
