"""The wait for the compiler, in wall time: in a first fit, and in `make install`. It needs two idle cores.

To compare `make install` with an earlier release, name a checkout of that in RELEASE_DIR.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Multiple

ROOT = Path(__file__).parents[1]
FIT_ON_IRIS = """
from sklearn.datasets import load_iris
from evoensemble import EvolvedEnsembleClassifier
EvolvedEnsembleClassifier(random_state=0).fit(*load_iris(return_X_y=True))
"""


def python_seconds(checkout: Path, cache: str, *arguments: str) -> float:
    """Of a whole process, which runs the code of a `checkout` and keeps its kernels in the folder `cache`."""
    environment = os.environ | {"PYTHONPATH": str(checkout / "src"), "NUMBA_CACHE_DIR": cache}
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def install_seconds(checkout: Path) -> float:
    """Of the step of `make install` that compiles."""
    (module,) = re.findall(r"evoensemble\S+precompile", (checkout / "Makefile").read_text())
    with tempfile.TemporaryDirectory() as cache:
        return python_seconds(checkout, cache, "-m", module)


def measure() -> Iterator[Multiple | str]:
    with tempfile.TemporaryDirectory() as cache:
        first, second = [python_seconds(ROOT, cache, "-c", FIT_ON_IRIS) for _ in range(2)]
    yield Multiple("A script that fits iris, with no kernel compiled", "its next run", first, second, target=2)

    ours = install_seconds(ROOT)
    if release := os.environ.get("RELEASE_DIR"):
        yield Multiple("Compiling in `make install`", "the release", ours, install_seconds(Path(release)), target=0.5)
    else:
        yield f"Compiling in `make install` takes {ours:.0f} s."
