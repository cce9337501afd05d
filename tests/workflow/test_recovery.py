"""Kills and failures lose no work, on one machine and on a real single-node Slurm."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
import pytest

from tests.workflow.lab import TINY, Lab, need, wait_for

STUDY = {
    "data": "heart",
    "seeds": 1,
    "fitness": ["control", "flaky:steady", "flaky:brittle"],
    "configs": {"default": TINY | {"generations": 6}},
    "ensembling": ["greedy2"],
    "baselines": [],
}
TARGET = "results/s/trials.csv"
CONFIGURATION = Path("/etc/slurm/slurm.conf")


def new_lab(folder, *files):
    lab = Lab(folder, {"checkpoint_seconds": 0, "studies": {"s": STUDY}})
    shutil.copy(Path(__file__).with_name("flaky.py"), folder)
    for name in ("generations.txt", *files):
        (folder / name).touch()
    return lab


def seen(lab):
    return list(map(int, (lab.folder / "generations.txt").read_text().split()))


def assert_same_tables(one, other):
    for name in ("trials", "summary", "histories", "curves", "weights"):
        pd.testing.assert_frame_equal(one.table("s", name), other.table("s", name), check_exact=True)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    lab = new_lab(tmp_path_factory.mktemp("unbroken"))
    lab.run(TARGET)
    return lab


def test_the_scheduler_sleeps_while_a_job_runs(tmp_path):
    """If it wakes by itself, it does so ever more often, and a long study loses a core to it."""
    lab = new_lab(tmp_path, "hold")
    lab.configure({"studies": {"s": STUDY | {"fitness": ["flaky:steady"], "seeds": 2}}})  # so that one job waits
    process = lab.start(TARGET, "--cores", "1", "--verbose")
    wait_for(lambda: 4 in seen(lab))

    def wakings():
        time.sleep(1.5)
        return (tmp_path / "snakemake.out").read_text().count("Resources before job selection")

    counts = wakings(), wakings()
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert counts[0] == counts[1] > 0


def test_a_kill_and_a_failed_trial_lose_nothing(unbroken, tmp_path):
    lab = new_lab(tmp_path, "hold", "break")
    process = lab.start(TARGET, "--cores", "2", "--keep-going")
    wait_for(lambda: 4 in seen(lab))
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    (tmp_path / "hold").unlink()
    lab.run("--unlock")

    said = lab.run(TARGET, "--keep-going", fails=True)
    assert seen(lab) == [1, 2, 3, 4, 4, 5, 6] and not (tmp_path / TARGET).exists()
    assert "flaky:brittle raised RuntimeError in flaky.py" in said and "Traceback" not in said
    assert "Failed: evolve study=s data=heart" in said and "CalledProcessError" not in said
    log = (tmp_path / "results/s/trials/heart/default/steady/seed-0/logs/evolve.log").read_text()
    assert "Resuming from the checkpoint after generation 3" in log and "Generation 5 of 6, about" in log

    assert "PARTIAL: 2 results are missing" in lab.run("partial")
    assert set(lab.table("s/partial")["method"]) == {"control", "steady"}
    assert all("brittle" in line for line in (tmp_path / "results/s/partial/missing.txt").read_text().splitlines())

    (tmp_path / "break").unlink()
    lab.run(TARGET)
    assert_same_tables(lab, unbroken)

    lab.configure({"studies": {"s": STUDY | {"configs": {"default": TINY | {"generations": 8}}}}})
    lab.run(TARGET)
    assert seen(lab)[7:] == [7, 8] and lab.table("s", "histories")["generation"].max() == 8


@pytest.fixture(scope="module")
def slurm():
    """A cluster of this one machine, on loopback. Snakemake's plug-in reads only the system's configuration file."""
    need(all(map(shutil.which, ("slurmctld", "slurmd", "munged", "sbatch"))), "Slurm is not installed")
    need(os.geteuid() == 0, "starting Slurm needs root")
    need(not CONFIGURATION.exists(), f"{CONFIGURATION} exists, and is not ours to replace")
    with tempfile.TemporaryDirectory(prefix="slurm-") as scratch:
        Path(scratch).chmod(0o755)
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": "localhost(127.0.0.1)",
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "SlurmUser": "root",
            "AuthInfo": f"socket={scratch}/munge.socket",
            "ProctrackType": "proctrack/linuxproc",
            "TaskPlugin": "task/none",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU_Memory",
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "batch_sched_delay=0",
            "ReturnToService": 2,
            "KillWait": 2,
            "NodeName": "localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000",
            "PartitionName": "main Nodes=ALL Default=YES State=UP",
        }
        settings |= {
            name: f"{scratch}/{name}"
            for name in ("StateSaveLocation", "SlurmdSpoolDir", "SlurmctldPidFile", "SlurmdPidFile")
        }
        subprocess.run(["mungekey", "--create", f"--keyfile={scratch}/key"], check=True)
        munge = [f"--{name}={scratch}/munge.{name}" for name in ("socket", "pid-file", "seed-file")]
        daemons = []
        try:
            CONFIGURATION.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
            for command in (
                ["munged", "-F", "-f", f"--key-file={scratch}/key", *munge],
                ["slurmctld", "-D"],
                ["slurmd", "-D", "-N", "localhost"],
            ):
                daemons.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
                wait_for(Path(scratch, "munge.socket").exists, 20)
            wait_for(lambda: "idle" in ask("sinfo"), 60)
            yield
        finally:
            ask("scancel", "--partition=main")
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()
            CONFIGURATION.unlink()


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_slurm_gives_the_local_tables_despite_a_failure_a_cancel_and_a_kill(slurm, unbroken, tmp_path, request):
    lab = new_lab(tmp_path, "hold", "break")
    lab.poll_slurm_quickly()
    command = [TARGET, "--profile", "slurm"]
    trials = tmp_path / "results/s/trials/heart/default"
    process = lab.start(*command)
    request.addfinalizer(process.kill)
    wait_for(
        lambda: (
            4 in seen(lab)
            and (trials / "control/seed-0/survey.json").exists()
            and (trials / "control/seed-0/ensembles/greedy2.npz").exists()
        )
    )
    made = json.loads((trials / "control/seed-0/survey.json").read_text())["record"]
    assert len(ask("squeue", "-h").splitlines()) == 1  # three trials in one submission

    # The job is cancelled, and its retry must use the settings of the run, not those of a file edited since.
    original = (tmp_path / "config.yaml").read_text()
    lab.configure({"studies": {"s": STUDY | {"seeds": "edited"}}})
    ask("scancel", "--partition=main")
    wait_for(lambda: seen(lab).count(4) == 2)
    (tmp_path / "config.yaml").write_text(original)

    # Then Snakemake itself is killed, and we do what docs/cluster.md says.
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    (tmp_path / "hold").unlink()
    wait_for(lambda: not ask("squeue", "-h"))
    (tmp_path / "break").unlink()
    lab.run("--unlock")
    lab.finish(lab.start(*command))

    assert seen(lab) == [1, 2, 3, 4, 4, 5, 6]
    assert json.loads((trials / "control/seed-0/survey.json").read_text())["record"] == made  # it was never run again
    assert_same_tables(lab, unbroken)
