"""A dry run of 10,000 jobs."""

import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Multiple
from evoensemble.cli.init import copy_workflow

SEEDS = 454
TRIVIAL = """
rule all:
    input: expand("out/{n}.txt", n=range(JOBS - 1))

rule one:
    output: "out/{n}.txt"
    shell: "touch {output}"
"""


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def dry_run(folder: Path) -> tuple[int, float]:
    """The number of jobs, and the CPU seconds."""
    before = children_seconds()
    command = [sys.executable, "-m", "snakemake", "--dry-run", "--cores", "1"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    jobs = re.findall(r"total +(\d+)", done.stdout + done.stderr)[0]
    return int(jobs), children_seconds() - before


def measure() -> Iterator[Multiple]:
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as trivial:
        copy_workflow(Path(ours), force=False)
        Path(ours, "config.yaml").write_text(f"studies: {{large: {{data: heart, seeds: {SEEDS}}}}}")
        jobs, spent = dry_run(Path(ours))
        Path(trivial, "Snakefile").write_text(TRIVIAL.replace("JOBS", str(jobs)))
        _, peer_spent = dry_run(Path(trivial))
    yield Multiple(f"A dry run of {jobs} jobs", "a trivial Snakefile with as many", spent, peer_spent, target=2)
