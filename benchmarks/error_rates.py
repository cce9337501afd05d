"""How often each kind of split declares a difference between two methods, when there is none and when there is one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evoensemble.analysis.statistics import ALPHA, estimate
from evoensemble.analysis.variance import Sample, SplitFacts
from evoensemble.data.dataset import from_frame
from evoensemble.data.sources import Reading, Split
from evoensemble.ensemble.scoring.jackknife import blocks
from evoensemble.pipeline.tables.prepare import prepare_study_splits

ROWS = 400
TEST_FILE_ROWS = 100
GROUP_SIZE = 8
COLUMNS = 3
SEEDS = 10
NOISE = (0.0, 0.0)
EQUAL = (0.25, 0.25)
PLANTED = (1.0, 0.25)
"""How far the classes lie from 0 in each method's columns."""
SEED_NOISE = 0.25
SPLITS = {
    "plain": Split(),
    "folds": Split(folds=5),
    "group": Split(group="group"),
    "group with folds": Split(group="group", folds=5),
    "time": Split(time="time"),
    "time with folds": Split(time="time", folds=4),
    "test_file": Split(test_file="test.csv"),
    "test_file with groups": Split(test_file="test.csv", group="group"),
}


class Simulation:
    """Two nearest-mean classifiers, each on its own columns of a table that is drawn anew for each study."""

    def __init__(self, split: Split) -> None:
        self.split = split
        self.rng = np.random.default_rng(0)
        self.run = np.arange(ROWS) // (1 if split.group is None and split.time is None else GROUP_SIZE)
        """Rows of one group, or close in time, share their label and half of their noise."""
        self.signs = self.rng.choice([-1, 1], ROWS)[self.run]
        table = pd.DataFrame({"x": self.rng.random(ROWS), "y": self.signs, "group": self.run, "time": range(ROWS)})
        first, second = (table[:-TEST_FILE_ROWS], table[-TEST_FILE_ROWS:]) if split.test_file else (table, None)
        dataset = from_frame(first, "y", Reading(), "table", split, second)
        self.parts = [prepare_study_splits(dataset, split, seed) for seed in range(SEEDS)]
        self.facts = [
            SplitFacts(
                str(part.test.row_ids.tolist()),
                len(part.test if part.test.groups is None else set(part.test.groups)),
                len(part.test),
                len(part.train),
            )
            for part in self.parts
        ]
        block = blocks(self.parts[0].test)
        self.kept = block != np.unique(block)[:, None]

    def study(self, seeded: bool, signals: tuple[float, float]) -> Sample:
        """The first method's accuracy minus the second's. A seeded method learns with noise of its own."""
        shared, single = self.rng.normal(0, 0.5**0.5, (2, ROWS, 2, COLUMNS))
        values = shared[self.run] + single + self.signs[:, None, None] * np.array(signals)[:, None]
        gains = []
        for part in self.parts:
            train = part.train.row_ids
            test = part.test.row_ids
            directions = (values[train] * self.signs[train, None, None]).mean(axis=0)
            directions += seeded * self.rng.normal(0, SEED_NOISE, directions.shape)
            right = np.sign((values[test] * directions).sum(axis=2)) == self.signs[test, None]
            gains.append(right @ [1, -1])
        shares_rows = len(set(self.facts)) == 1
        left_out = self.kept @ np.mean(gains, axis=0) / self.kept.sum(axis=1) if shares_rows else None
        return Sample(np.array([gain.mean() for gain in gains]), self.facts, left_out, span=1)

    def rate(self, studies: int, seeded: bool, signals: tuple[float, float]) -> float:
        return float(np.mean([estimate(self.study(seeded, signals)).p < ALPHA for _ in range(studies)]))


def measure() -> Iterator[str]:
    for name, split in SPLITS.items():
        simulation = Simulation(split)
        for kind, seeded in {"deterministic": False, "seeded": True}.items():
            noise, equal = (simulation.rate(2000, seeded, signals) for signals in (NOISE, EQUAL))
            found = simulation.rate(300, seeded, PLANTED)
            yield f"{name}, {kind} methods: {noise:.1%} on noise, {equal:.1%} if equal, {found:.0%} if planted"
