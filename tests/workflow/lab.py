"""A workflow folder in which tests run the real Snakemake."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import yaml

from evoensemble.cli.init import copy_workflow

ROOT = Path(__file__).parents[2]
TINY = {"population": 8, "generations": 3, "team_size": 3}
HASTE = """
import asyncio, snakemake_executor_plugin_slurm as slurm
slurm.common_settings.init_seconds_before_status_checks = 0
slurm.Executor.sleep = lambda executor: asyncio.sleep(0.5)
"""
LOG_READS = """
import os, sys

def log_read(event, arguments):
    if event == "open" and not isinstance(arguments[0], int) and arguments[2] & os.O_ACCMODE == os.O_RDONLY:
        path = os.path.relpath(arguments[0])
        if not path.startswith(".") and not path.endswith((".py", ".pyc")) and os.path.isfile(path):
            os.write(2, f"Read: {path}\\n".encode())

if any(argument.startswith("evoensemble.pipeline") for argument in sys.orig_argv):
    sys.addaudithook(log_read)
"""


def need(available, reason):
    if not available:
        (pytest.fail if os.environ.get("EVOENSEMBLE_SKIP_NOTHING") else pytest.skip)(reason)


def wait_for(condition, seconds=240):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.1)
    return found


class Lab:
    def __init__(self, folder, config=None, own_source=False):
        self.folder, self.environment = folder, dict(os.environ)
        if not (folder / "Snakefile").exists():
            copy_workflow(folder, force=False)
        if own_source and not (folder / "src").exists():
            shutil.copytree(ROOT / "src", folder / "src")
        if own_source:
            self.environment["PYTHONPATH"] = str(folder / "src")
        if config:
            self.configure(config)

    def configure(self, config):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))

    def poll_slurm_quickly(self):
        """No option keeps the plug-in from waiting 40 seconds and more between queries."""
        with (self.folder / "Snakefile").open("a") as snakefile:
            snakefile.write(HASTE)

    def log_reads(self):
        """Have each job note in its log the files of this folder that it opens for reading, apart from code."""
        hooks = self.folder / ".hooks"
        hooks.mkdir()
        (hooks / "sitecustomize.py").write_text(LOG_READS)
        paths = [str(hooks), *filter(None, [self.environment.get("PYTHONPATH")])]
        self.environment["PYTHONPATH"] = os.pathsep.join(paths)

    def start(self, *arguments):
        command = [sys.executable, "-m", "snakemake", *arguments]
        with (self.folder / "snakemake.out").open("w") as output:
            return subprocess.Popen(
                command, cwd=self.folder, env=self.environment, stdout=output, stderr=output, start_new_session=True
            )

    def finish(self, process, fails=False):
        try:
            status = process.wait(600)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        said = (self.folder / "snakemake.out").read_text()
        assert bool(status) == fails, said[-6000:]
        return said

    def run(self, *arguments, fails=False):
        return self.finish(self.start(*arguments, "--cores", "2"), fails)

    def planned(self):
        """Each job of a dry run, as its rule and its wildcards' values, without those that only write settings."""
        blocks = re.findall(r"^(?:local)?rule (\w+):\n((?: {4}.*\n)*)", self.run("--dry-run"), re.MULTILINE)
        jobs = [
            " ".join([rule, *re.findall(r"=([^,\s]+)", "".join(re.findall("wildcards: .*", body)))])
            for rule, body in blocks
        ]
        return {job for job in jobs if job.split()[0] not in ("settings", "all")}

    def table(self, study, name="trials"):
        frame = pd.read_csv(self.folder / "results" / study / f"{name}.csv")
        return frame.drop(columns=["cpu_seconds"], errors="ignore")
