"""`python -m benchmarks.release FOLDER`: wall time beside the earlier release in FOLDER, on its default studies.

Both run from scratch on two cores as their `make run` does, with their kernels compiled. It needs an idle machine.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.timing import Ratio

ROOT = Path(__file__).parents[1]
ROW = ["data", "config", "method", "algorithm", "seed"]


def run(checkout: Path, config: Path, folder: Path) -> tuple[float, pd.Series]:
    """The seconds that it took, and every trial's test score."""
    for part in ("workflow", "profiles"):
        shutil.copytree(checkout / part, folder / part)
    for file in (checkout / "Snakefile", config):
        shutil.copy(file, folder)
    environment, makefile = os.environ | {"PYTHONPATH": str(checkout / "src")}, (checkout / "Makefile").read_text()
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def python(*arguments: str) -> None:
        subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True)

    python("-m", "compileall", "-q", str(checkout / "src"))
    python("-m", re.findall(r"evoensemble\S+precompile", makefile)[0])
    start = time.perf_counter()
    for line in re.findall(r"/snakemake (--(?:cores|report)[^>\n]*)", makefile):
        python("-m", "snakemake", *shlex.split(line.replace("$(CORES)", "2")))
    took = time.perf_counter() - start
    return took, pd.concat(map(pd.read_csv, folder.glob("results/*/trials.csv"))).set_index(ROW)["test_score"]


if __name__ == "__main__":
    release = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        before, their_scores = run(release, release / "config.yaml", Path(first))
        now, scores = run(ROOT, release / "config.yaml", Path(second))
    print(Ratio("The release's default studies", "that release", now, before, 2))
    differs = ~((scores - their_scores).abs() < 1e-9)
    print(f"{differs.sum()} of {len(differs)} test scores differ.", *differs.index[differs], sep="\n  ")
