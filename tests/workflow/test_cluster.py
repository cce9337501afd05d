"""What is asked of Slurm, and how its answers are read. Scripts stand in for its commands."""

import os
import re
import sys

from tests.workflow.lab import TINY, Lab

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
