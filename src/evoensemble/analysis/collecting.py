"""From the files of a study's trials to tidy tables."""

from collections import defaultdict
from collections.abc import Iterator
from functools import singledispatch
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evoensemble.analysis.descriptions import Expected, Observed
from evoensemble.analysis.tidy import COLUMNS
from evoensemble.analysis.variance import SplitFacts
from evoensemble.data.targets import Numbers, target_of
from evoensemble.metrics.base import direction
from evoensemble.storage.formats import OUTCOME
from evoensemble.storage.job import chain
from evoensemble.storage.layout import SEARCH, ExpectedPool
from evoensemble.storage.records import Content, Environment, Record
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import read_json

PROGRESS_POINTS, PREDICTED_POINTS = 60, 200
SCORES = (
    *("size", "test_score", "test_score_best_size", "selection_score", "model_bytes"),
    *("selection_steps", "worst_tenth"),
)
COUNTS = ("size", "generation", "model_bytes", "species", "steps", "selection_steps", "restarts")
FIXED_WEIGHTS = ("vote", "calibrated")
"""The combiners that give a member one weight for every row."""


class Collector:
    """Reads what `expected` lists. A file counts only if it came from exactly the expected settings, code and data."""

    def __init__(self, folder: Path, expected: Expected) -> None:
        self.folder, self.missing = folder, list[str]()
        self.experiments = {experiment["label"]: experiment for experiment in expected["experiments"]}
        self.environments: list[Environment] = []
        self.facts: dict[str, Observed] = {}
        """By data set."""
        self._blocks: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._paid: set[tuple[Any, ...]] = set()
        for pool in expected["pools"]:
            for seed in expected["seeds"]:
                self._trial(ExpectedPool(*pool), seed)
        for pool in expected["searched"]:
            for seed in expected["search_seeds"]:
                self._searched(ExpectedPool(*pool), seed)

    def frames(self) -> dict[str, pd.DataFrame]:
        test_sets = {
            data: {split["test_set"] for split in facts.get("splits", {}).values()}
            for data, facts in self.facts.items()
        }
        # Where the test rows differ between seeds, the seeds show their luck.
        needed = [block for block in self._blocks["jackknife"] if len(test_sets[block["data"]]) == 1]
        blocks = self._blocks | {"jackknife": needed}
        frames = {name: _frame(blocks[name], columns) for name, columns in COLUMNS.items() if name != "summary"}
        cells = frames["confusion"].groupby(COLUMNS["confusion"][:-1], sort=False, as_index=False)
        return frames | {"confusion": cells["rows"].sum(), "summary": summarise(frames["trials"])}

    def _read(self, folder: Path, pool: ExpectedPool, seed: int) -> Iterator[tuple[str | None, Content]]:
        """The survey, under None, and each algorithm's outcome."""
        trial = pool.trial(folder, seed)
        for algorithm, digest in [*[(None, pool.survey)] * bool(pool.survey), *pool.algorithms.items()]:
            path = trial.outcome(algorithm) if algorithm else trial.survey
            try:
                found = OUTCOME.load(path) if algorithm else read_json(path)
            except (UserError, OSError, ValueError):
                found = None
            if found is None or chain(found["record"]) != [*pool.chain, digest]:
                self.missing.append(str(path))
            else:
                self._costs(folder, pool, seed, algorithm, found["record"])
                yield algorithm, found

    def _costs(self, folder: Path, pool: ExpectedPool, seed: int, algorithm: str | None, record: Record) -> None:
        for step in record["steps"]:
            names = {"data": pool.data, "seed": seed}
            if step["stage"] != "prepare":
                last = algorithm if step is record["steps"][-1] else None
                names |= {"config": pool.config, "method": pool.method, "algorithm": last}
            if step["stage"] != "propose" and (key := (folder, step["stage"], *names.values())) not in self._paid:
                self._paid.add(key)
                self._blocks["costs"].append({**names, **step})
            if step["environment"] not in self.environments:
                self.environments.append(step["environment"])

    def _trial(self, pool: ExpectedPool, seed: int) -> None:
        trial = {"data": pool.data, "config": pool.config, "method": pool.method, "seed": seed}
        metric, names, steps = self.experiments[pool.data]["metric"], None, None
        for algorithm, found in self._read(self.folder, pool, seed):
            record: Record = found["record"]
            first = Observed(checksums=record["checksums"], notes=record["notes"], rows=record["rows"])
            facts = self.facts.setdefault(pool.data, first)
            if "overrides" in record:
                facts.setdefault("winners", {})[pool.method] = record["overrides"]
            if algorithm is None:
                names, steps = found["names"], found["history"].get("steps", [None])[-1]
                self._survey(trial, found)
                continue
            seconds = sum(step["cpu_seconds"] for step in record["steps"][1:] if step["stage"] != "propose")
            row = trial | {"algorithm": algorithm}
            scores = {name: found.get(name) for name in SCORES} | {"steps": found.get("steps", steps)}
            self._blocks["trials"].append(row | scores | {"metric": metric, "cpu_seconds": round(seconds, 3)})
            target = target_of(found["target"]) if "target" in found else None
            self._outcome(row, found, names, direction(metric, target.spread if target else 1.0))
            if target and found.get("predictions") is not None:
                name, block = _predictions(target, found["labels"], found["predictions"])
                self._blocks[name].append(row | block)
            if "jackknife" in found:
                self._jackknife(row, found["jackknife"], record["rows"])

    def _jackknife(self, names: dict[str, Any], jackknife: Content, rows: dict[str, int]) -> None:
        split = SplitFacts(jackknife["test_set"], jackknife["units"], rows["test"], rows["train"] + rows["validation"])
        self.facts[names["data"]].setdefault("splits", {})[str(names["seed"])] = split._asdict()
        scores = jackknife["scores"]
        self._blocks["jackknife"].append(names | {"block": np.arange(len(scores)), "test_score": scores})

    def _survey(self, trial: dict[str, Any], found: Content) -> None:
        self._blocks["pools"].append(trial | {"members": found["size"]} | found["diversity"])
        self._blocks["snapshots"] += [trial | snapshot for snapshot in found["snapshots"]]
        if found["history"]:
            self._blocks["histories"].append(trial | found["history"])
        if found["members"]:
            names = {"member": np.arange(found["size"]), "name": found["names"]}
            self._blocks["members"].append(trial | found["members"] | names)

    def _outcome(self, row: dict[str, Any], found: Content, names: list[str] | None, unit: float) -> None:
        if "curve" in found:
            curve = dict(zip(("size", "selection_score", "test_score"), found["curve"], strict=True))
            self._blocks["curves"].append(row | curve)
        if "ambiguity" in found:
            self._blocks["ambiguity"].append(row | found["ambiguity"])
        if "combiner" not in found or found["combiner"]["kind"] not in FIXED_WEIGHTS:
            return
        weights, details = found["combiner"]["weights"], found["details"]
        members = np.arange(len(weights)) if names else np.flatnonzero(weights)
        block = row | {"member": members, "name": names, "weight": weights[members]}
        if {"repeats", "progress"} <= set(details):  # EVEN's
            repeats, progress = details["repeats"][:, members], unit * details["progress"]
            block |= {
                "mean_weight": repeats.mean(axis=0),
                "min_weight": repeats.min(axis=0),
                "max_weight": repeats.max(axis=0),
            }
            shown = np.unique(np.geomspace(1, len(progress), PROGRESS_POINTS).round().astype(int))
            self._blocks["progress"].append(
                row | {"generation": shown, "best_score": progress[shown - 1, 0], "mean_score": progress[shown - 1, 1]}
            )
        self._blocks["weights"].append(block)

    def _searched(self, pool: ExpectedPool, seed: int) -> None:
        """What a search calls its test rows are its own ranking rows."""
        trial = {"data": pool.data, "config": pool.config, "method": pool.method, "seed": seed}
        for algorithm, found in self._read(self.folder / SEARCH, pool, seed):
            if algorithm is None:
                self._blocks["sweep_snapshots"] += [
                    trial | snapshot | {"ranking_score": snapshot["test_score"]} for snapshot in found["snapshots"]
                ]
            else:
                row = trial | {"algorithm": algorithm, "size": found["size"], "ranking_score": found["test_score"]}
                swept = {f"setting.{key}": value for key, value in found["record"]["overrides"].items()}
                self._blocks["sweep"].append(row | swept)


@singledispatch
def _predictions(target: Any, labels: np.ndarray, predictions: np.ndarray) -> tuple[str, dict[str, np.ndarray]]:
    """The tidy file that shows them, and their rows in it."""
    (true, predicted), rows = np.unique([labels, predictions], axis=1, return_counts=True)
    return "confusion", {"true": target.decode(true), "predicted": target.decode(predicted), "rows": rows}


@_predictions.register
def _(target: Numbers, labels: np.ndarray, predictions: np.ndarray) -> tuple[str, dict[str, np.ndarray]]:
    shown = slice(None, None, -(-len(labels) // PREDICTED_POINTS))
    return "predictions", {"label": target.decode(labels[shown]), "prediction": target.decode(predictions[shown])}


def _frame(blocks: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    """A block is one row or, if some of its values are sequences, several. Far faster than a frame for each."""
    prefixes = ("setting.", "best_", "mean_", "fewest_", "species", "step", "restarts")
    extra = [name for block in blocks for name in block if name.startswith(prefixes)]
    values: dict[str, list[Any]] = {name: [] for name in [*columns, *extra]}
    for block in blocks:
        length = max((len(value) for value in block.values() if isinstance(value, list | np.ndarray)), default=1)
        for name, column in values.items():
            value = block.get(name)
            value = value.tolist() if isinstance(value, np.ndarray) else value
            column += value if isinstance(value, list) else [value] * length
    return pd.DataFrame(values).astype({name: "Int64" for name in COUNTS if name in values})


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    groups = trials.astype({"test_score_best_size": float, "size": float}).groupby(
        ["data", "config", "method", "algorithm"], sort=False, as_index=False
    )
    return groups.agg(
        trials=("seed", "size"),
        median_size=("size", "median"),
        test_mean=("test_score", "mean"),
        test_sd=("test_score", "std"),
        best_size_mean=("test_score_best_size", "mean"),
        metric=("metric", "first"),
    )
