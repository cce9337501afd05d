"""A dry run of 10,000 jobs."""

import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Ratio
from evoensemble.cli.init import copy_workflow

TRIVIAL = """
rule all:
    input: expand("out/{n}.txt", n=range(JOBS - 1))

rule one:
    output: "out/{n}.txt"
    shell: "touch {output}"
"""


def dry_run(folder: Path) -> tuple[int, float]:
    """The number of jobs, and the CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", "--dry-run", "--cores", "1"],
        cwd=folder,
        capture_output=True,
        text=True,
        check=True,
    )
    return int(re.findall(r"total +(\d+)", done.stdout + done.stderr)[0]), sum(
        resource.getrusage(resource.RUSAGE_CHILDREN)[:2]
    ) - before


def measure() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as trivial:
        copy_workflow(Path(ours), force=False)
        Path(ours, "config.yaml").write_text("studies: {large: {data: heart, seeds: 454}}")
        jobs, spent = dry_run(Path(ours))
        Path(trivial, "Snakefile").write_text(TRIVIAL.replace("JOBS", str(jobs)))
        yield Ratio(
            f"A dry run of {jobs} jobs", "a trivial Snakefile with as many", spent, dry_run(Path(trivial))[1], 0.5
        )
