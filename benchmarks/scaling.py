"""Cost at ten times the size."""

import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.subjects import synthetic
from evoensemble import EvolvedEnsembleClassifier
from evoensemble.cli.predict import predict_table
from evoensemble.data.dataset import read_dataset
from evoensemble.data.rows import Rows
from evoensemble.data.sources import Reading, TableSource
from evoensemble.data.targets import ClassificationTarget
from evoensemble.search.loop import evolve
from evoensemble.search.neat.search import NeatSearch
from evoensemble.tasks.tables.training import TableEvaluator
from evoensemble.utils.catalogue import HEURISTICS
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings


def evolution(rows: int = 1000, **given: Any) -> None:
    rng, settings = np.random.default_rng(0), Settings(**given)
    features = rng.standard_normal((rows, 20), np.float32)
    table = Rows(features, features[:, :3].argmax(axis=1), ClassificationTarget(("a", "b", "c")), np.arange(rows))
    evolve(NeatSearch(TableEvaluator(table, settings, 0), settings, 0), settings, Plugin(HEURISTICS["warmup"]))


def read(path: Path) -> None:
    read_dataset(TableSource(path=str(path), target="label"))


def predict(path: Path) -> None:
    predict_table(path.with_name("model.npz"), path, Reading(), path.with_name("out.csv"), False, [])


def _cost(work: Callable[..., None], given: dict[str, Any]) -> tuple[float, float]:
    evolution(10, generations=2)  # loads the kernels
    start = time.process_time()
    work(**given)
    return time.process_time() - start, int(
        re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    ) / 1e3


def cost(work: Callable[..., None], **given: Any) -> tuple[float, float]:
    """CPU seconds and peak megabytes, in a process of its own. It needs Linux."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_cost, work, given).result()


def growth(what: str, small: tuple[float, float], large: tuple[float, float]) -> str:
    time_taken = f"{small[0]:.2f} to {large[0]:.2f} s ({large[0] / small[0]:.1f}×)"
    return f"{what}: {time_taken}, and {small[1]:.0f} to {large[1]:.0f} MB"


def measure() -> Iterator[str]:
    usual = cost(evolution)
    for name, size in {"rows": 10_000, "population": 1000, "generations": 2000}.items():
        yield growth(f"Evolution at ten times the {name}", usual, cost(evolution, **{name: size}))
    fixed = [cost(evolution, generations=count, add_node_rate=0.0) for count in (200, 2000)]
    yield growth("The same for generations, with networks that do not grow", *fixed)
    for sample in (None, 5000):
        spent, peak = cost(evolution, rows=10**6, generations=3, rows_per_generation=sample)
        yield f"A million rows × 20, rows_per_generation {sample}: {spent / 3:.2f} s a generation, {peak:.0f} MB"

    rows = synthetic(200_000, 20, 3)
    frame = pd.DataFrame(rows.features.round(4)).add_prefix("x").assign(label=rows.labels)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{count}.csv") for count in (20_000, 200_000)]
        for path in paths:
            frame[: int(path.stem)].to_csv(path, index=False)
        EvolvedEnsembleClassifier("classic", generations=5, random_state=0).fit(
            frame.iloc[:500, :-1], rows.labels[:500]
        ).save(Path(folder, "model.npz"))
        for work in (read, predict):
            yield growth(
                f"To {work.__name__} a table of 20,000 rows, and of ten times as many",
                *(cost(work, path=path) for path in paths),
            )
