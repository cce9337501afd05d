"""Kills and failures lose no work on one machine."""

import os
import shutil
import signal
import time
from pathlib import Path

import pandas as pd
import pytest

from tests.workflow.lab import TINY, Lab, wait_for

STUDY = {
    "data": "heart",
    "seeds": 1,
    "fitness": ["control", "flaky:steady", "flaky:brittle"],
    "configs": {"default": TINY | {"generations": 6}},
    "ensembling": ["greedy2"],
    "baselines": [],
}
TARGET = "results/s/trials.csv"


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
