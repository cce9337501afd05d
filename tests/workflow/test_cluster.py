"""What is asked of Slurm, and how its answers are read: with scripts in its place, and on two real nodes."""

import json
import os
import re
import signal
import sys
from contextlib import contextmanager

import pytest

from tests.workflow.lab import TINY, Lab, wait_for
from tests.workflow.loopback_slurm import NODES, loopback_slurm
from tests.workflow.test_recovery import STUDY as HELD_STUDY
from tests.workflow.test_recovery import TARGET, assert_same_tables, new_lab, seen

SBATCH = """
import os, subprocess, sys
script = sys.stdin.read()
with open("submitted.txt", "a") as submitted:
    print(*sys.argv[1:], file=submitted)
if os.path.exists("works") and "rule_aggregate" not in str(sys.argv):
    script = script.replace("--executor slurm-jobstep", "").replace("--slurm-jobstep-pass-command-as-script", "")
    subprocess.run(["sh", "-c", script], stdout=subprocess.DEVNULL)
print(os.getpid())
"""
SACCT = """
import sys
if "--format=JobIdRaw,State,NodeList,Elapsed" in sys.argv:
    for job, state in enumerate(["TIMEOUT", "OUT_OF_MEMORY", "CANCELLED by 1000", "NODE_FAIL"], start=1):
        print(job, state, f"c{job}", "00:07:02", sep="|")
"""
STUDY = {"data": "iris", "seeds": 1, "fitness": ["control"], "configs": {"default": TINY}, "baselines": []}


def cluster(folder, studies):
    """Its queue forgets each job at once, and cannot be reached at first. It has no accounting."""
    lab = Lab(folder, {"studies": studies})
    scripts = {
        "sbatch": f"#!{sys.executable}{SBATCH}",
        "squeue": "#!/bin/sh\necho >>asked.txt; test $(wc -l <asked.txt) -gt 5",
        "scontrol": "#!/bin/sh\necho 'MinJobAge = 2 sec'; echo 'MaxArraySize = 1001'",
        "sinfo": "#!/bin/sh\necho 'main*'",
        **dict.fromkeys(("sacct", "sacctmgr", "sshare", "scancel"), "#!/bin/sh\nexit 1"),
    }
    lab.poll_slurm_quickly()
    (folder / "bin").mkdir()
    for name, script in scripts.items():
        (folder / "bin" / name).write_text(script)
        (folder / "bin" / name).chmod(0o755)
    lab.environment["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return lab


def submit(lab, *arguments, fails):
    return lab.finish(lab.start(*arguments, "--profile", "slurm"), fails)


def requests(lab, study):
    """The minutes, megabytes and cores of each submission."""
    lines = [line for line in (lab.folder / "submitted.txt").read_text().splitlines() if f"group_{study}_" in line]
    return [
        [int(re.search(f" {flag}[ =](\\d+)", line)[1]) for flag in ("-t", "--mem", "--cpus-per-task")] for line in lines
    ]


def test_retried_groups_grow_to_the_limits_and_threads_are_granted(tmp_path):
    studies = {"many": STUDY | {"seeds": 8}, "wide": STUDY | {"seeds": 2, "threads": 16}}
    lab = cluster(tmp_path, studies)
    lab.run("splits")
    targets = [f"results/{study}/trials.csv" for study in studies]
    submit(lab, *targets, "--resources", "max_minutes=120", "max_mem_mb=8000", fails=True)

    for study, cores in (("many", 4), ("wide", 16)):
        minutes, megabytes, granted = zip(*requests(lab, study), strict=True)
        assert 4 * minutes[0] <= max(minutes) <= 120 and megabytes[0] < max(megabytes) == 8000
        assert set(granted) == {cores}

    assert "16 `threads` get only 8" in submit(lab, "--dry-run", "--cores", "8", fails=False)


def test_a_job_that_the_queue_forgot_is_judged_by_what_it_wrote_in_this_run(tmp_path):
    lab = cluster(tmp_path, {"s": STUDY | {"fitness": [], "baselines": ["majority"]}})
    lab.run("results/s/trials.csv")
    (tmp_path / "works").touch()  # but `aggregate` never starts, so that its outputs are the earlier run's
    said = submit(lab, "results/s/trials.csv", "--forcerun", "baseline", "--retries", "1", fails=True)
    submitted = (tmp_path / "submitted.txt").read_text().splitlines()
    assert ["rule_aggregate" in line for line in submitted] == [False, True, True], said
    assert said.count("Failed: aggregate study=s") == 2 and said.count("It will be tried again.") == 1, said
    assert len(re.findall(r"Slurm job \d+ failed \(FAILED\), with no node on record", said)) == 2, said
    assert [int(re.search(r" -t (\d+)", line)[1]) for line in submitted] == [10, 10, 20]  # the profile's floor


def test_with_accounting_each_failure_says_its_state_node_and_id(tmp_path):
    lab = cluster(tmp_path, {"s": STUDY})
    (tmp_path / "bin/sacct").write_text(f"#!{sys.executable}{SACCT}")
    (tmp_path / "bin/sbatch").write_text('#!/bin/sh\necho "$@" >>submitted.txt; cat >/dev/null; wc -l <submitted.txt')
    options = ["--slurm-status-command", "sacct", "--resources", "min_minutes=7", "max_minutes=20"]
    said = submit(lab, "results/s/trials.csv", *options, fails=True)

    reports = re.findall(r"Failed: prepare study=s .*\n  (.*)", said)
    assert reports == [
        "Slurm job 1 ran out of time (TIMEOUT) on node c1, after 0:07:02.",
        "Slurm job 2 ran out of memory (OUT_OF_MEMORY) on node c2, after 0:07:02.",
        "Slurm job 3 was cancelled (CANCELLED) on node c3, after 0:07:02.",
        "Slurm job 4 was lost in a node failure (NODE_FAIL) on node c4, after 0:07:02.",
    ], said
    assert re.findall(r" -t (\d+)", (tmp_path / "submitted.txt").read_text()) == ["7", "14", "20", "20"]


@contextmanager
def running(lab, *arguments):
    """Snakemake, and a way to wait for a condition that fails at once, with its output, if it ends first."""
    process = lab.start(*arguments)

    def until(condition):
        try:
            wait_for(lambda: condition() or process.poll() is not None)
        finally:
            print(output(lab))
        assert process.poll() is None

    try:
        yield until
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def output(lab):
    return (lab.folder / "snakemake.out").read_text()


@pytest.fixture
def slurm():
    with loopback_slurm() as started:
        yield started


def test_two_nodes_give_the_local_tables_despite_a_lost_node_a_cancel_and_a_kill(slurm, tmp_path):
    for name in ("local", "slurm"):
        (tmp_path / name).mkdir()
    local = new_lab(tmp_path / "local")
    local.run(TARGET)

    lab = new_lab(tmp_path / "slurm", "hold", "break")  # one evolution waits in generation 4, and another fails
    lab.poll_slurm_quickly()
    command = [TARGET, "--profile", "slurm"]
    control = lab.folder / "results/s/trials/heart/default/control/seed-0"
    with running(lab, *command) as until:
        until(lambda: 4 in seen(lab) and (control / "survey.json").exists())
        until(lambda: (control / "survey.json").stat().st_nlink > 1)  # its spare has been made
        made = json.loads((control / "survey.json").read_text())["record"]
        [(job, first_node, limit)] = slurm.jobs("%i %N %l")  # three trials in one submission
        assert limit == "10:00"
        assert {address.partition(".")[0] for address in slurm.listeners()} == {"127"}

        # The node dies, once Snakemake has seen the job on it. Slurm requeues the job, which resumes on the other.
        polls = count_polls(lab)
        until(lambda: count_polls(lab) > polls + 1)
        slurm.kill_node(first_node)
        until(lambda: f"Slurm job {job} was lost in a node failure (NODE_FAIL) on node {first_node}." in output(lab))
        slurm.release(job)
        until(lambda: seen(lab).count(4) == 2)
        [second_node] = set(NODES) - {first_node}
        assert slurm.jobs("%i %N") == [[job, second_node]]

        # The job is cancelled, and its retry must use the settings of the run, not those of a file edited since.
        original = (lab.folder / "config.yaml").read_text()
        lab.configure({"studies": {"s": HELD_STUDY | {"seeds": "edited"}}})
        slurm.ask("scancel", job)
        until(lambda: seen(lab).count(4) == 3)
        (lab.folder / "config.yaml").write_text(original)
        cancelled = rf"Failed: a group .*\n  Slurm job {job} was cancelled \(CANCELLED\) on node {second_node}"
        assert re.search(cancelled, output(lab))
        assert "It will be tried again." in output(lab)

    # Snakemake itself has been killed, and we do what docs/how-to/run.md says.
    (lab.folder / "hold").unlink()
    wait_for(lambda: not slurm.jobs("%i"))
    (lab.folder / "break").unlink()
    lab.run("--unlock")
    lab.finish(lab.start(*command))

    assert seen(lab) == [1, 2, 3, 4, 4, 4, 5, 6]
    assert json.loads((control / "survey.json").read_text())["record"] == made  # it was never run again
    assert_same_tables(lab, local)


def count_polls(lab):
    return sum(log.read_text().count("in Slurm's queue") for log in lab.folder.glob(".snakemake/log/*.log"))
