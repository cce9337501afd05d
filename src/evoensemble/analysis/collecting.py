"""From the files of a study's trials to tidy tables."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evoensemble.analysis.study import described_metric
from evoensemble.analysis.tidy import COLUMNS, SETTING_PREFIX, VARIANT, Expected, Observed
from evoensemble.analysis.variance import SplitFacts
from evoensemble.data.targets import RegressionTarget, Target, target_of
from evoensemble.storage.formats import OUTCOME
from evoensemble.storage.job import chain
from evoensemble.storage.layout import SEARCH, ExpectedPool
from evoensemble.storage.records import Content, Environment, Record
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import read_json

PROGRESS_POINTS = 60
"""How many of EVEN's generations are kept, evenly spaced on a logarithmic axis."""
PREDICTED_POINTS = 200
"""The most of a trial's numeric predictions that are kept."""
SCORES = (
    "size",
    "test_score",
    "test_score_best_size",
    "selection_score",
    "model_bytes",
    "selection_steps",
    "worst_tenth",
    "trained_score",
)
"""The fields of an outcome that become columns of `trials`."""
COUNTS = ("size", "generation", "model_bytes", "species", "steps", "selection_steps", "restarts")
"""The columns of whole numbers, which stay whole where some are missing."""
EXTRA_COLUMNS = (SETTING_PREFIX, "best_", "mean_", "fewest_", "species", "step", "restarts")
"""How the columns begin that only some studies have."""
FIXED_WEIGHTS = ("vote", "calibrated")
"""The combiners that give a member one weight for every row."""

Block = dict[str, Any]
"""One row of a tidy file or, if some of its values are sequences, several."""


class Collector:
    """Reads what `expected` lists. A file counts only if it came from exactly the expected settings, code and data.

    Attributes
    ----------
    missing : list of str
        The paths of the files that do not count.
    facts : dict
        By data set, what its trials add to its description.
    environments : list
        The different sets of software that made the results.
    """

    def __init__(self, folder: Path, expected: Expected) -> None:
        self.missing: list[str] = []
        self.facts: dict[str, Observed] = {}
        self.environments: list[Environment] = []
        self._folder = folder
        self._first_seed = expected["seeds"][0]
        self._metrics = {experiment["label"]: described_metric(experiment) for experiment in expected["experiments"]}
        self._blocks: dict[str, list[Block]] = defaultdict(list)
        self._costed_jobs: set[tuple[Any, ...]] = set()
        for pool in expected["pools"]:
            for seed in expected["seeds"]:
                self._add_trial(ExpectedPool(*pool), seed)
        for pool in expected["searched"]:
            for seed in expected["search_seeds"]:
                self._add_sweep_trial(ExpectedPool(*pool), seed)

    def frames(self) -> dict[str, pd.DataFrame]:
        """Each tidy file by its name."""
        # Where the test rows differ between seeds, the seeds show their sampling error and no jackknife is needed.
        sharing = {data for data, facts in self.facts.items() if _shares_test_rows(facts)}
        blocks = self._blocks.copy()
        blocks["jackknife"] = [block for block in blocks["jackknife"] if block["data"] in sharing]
        # A search may add any column to its history.
        recorded = [name for block in blocks["histories"] for name in block]
        wanted = COLUMNS | {"histories": [*COLUMNS["histories"], *recorded]}
        frames = {name: _frame(blocks[name], columns) for name, columns in wanted.items() if name != "summary"}
        cells = frames["confusion"].groupby([*VARIANT, "true", "predicted"], sort=False, as_index=False)
        frames["confusion"] = cells["rows"].sum()
        frames["summary"] = _summary(frames["trials"])
        return frames

    def _read(self, folder: Path, pool: ExpectedPool, seed: int, algorithm: str | None) -> Content | None:
        """An algorithm's outcome or, for None, the pool's survey."""
        files = pool.trial(folder, seed)
        path = files.outcome(algorithm) if algorithm else files.survey
        digest = pool.algorithms[algorithm] if algorithm else pool.survey
        try:
            content = OUTCOME.load(path) if algorithm else read_json(path)
        except (UserError, OSError, ValueError):
            content = None
        if content is None or chain(content["record"]) != [*pool.chain, digest]:
            self.missing.append(str(path))
            return None
        self._add_costs(folder, _trial_names(pool, seed), algorithm, content["record"])
        return content

    def _add_costs(self, folder: Path, trial: Block, algorithm: str | None, record: Record) -> None:
        """A record lists every job that led to its file, and many files share a job, which is counted once."""
        for step in record["steps"]:
            if step["environment"] not in self.environments:
                self.environments.append(step["environment"])
            if step["stage"] == "propose":
                continue
            if step["stage"] == "prepare":
                names = {"data": trial["data"], "seed": trial["seed"]}
            else:
                names = trial | {"algorithm": algorithm if step is record["steps"][-1] else None}
            job = (folder, step["stage"], *names.values())
            if job not in self._costed_jobs:
                self._costed_jobs.add(job)
                self._blocks["costs"].append({**names, **step})

    def _add_trial(self, pool: ExpectedPool, seed: int) -> None:
        trial = _trial_names(pool, seed)
        survey = self._read(self._folder, pool, seed, None) if pool.survey else None
        if survey:
            self._add_facts(pool, survey["record"])
            self._add_survey(trial, survey)
        for algorithm in pool.algorithms:
            if outcome := self._read(self._folder, pool, seed, algorithm):
                self._add_facts(pool, outcome["record"])
                self._add_outcome(trial | {"algorithm": algorithm}, outcome, survey)

    def _add_facts(self, pool: ExpectedPool, record: Record) -> None:
        first = Observed(checksums=record["checksums"], notes=record["notes"], rows=record["rows"])
        facts = self.facts.setdefault(pool.data, first)
        if "overrides" in record:
            facts.setdefault("winners", {})[pool.method] = record["overrides"]

    def _add_survey(self, trial: Block, survey: Content) -> None:
        self._blocks["pools"].append(trial | {"members": survey["size"]} | survey["diversity"])
        self._blocks["snapshots"] += [trial | snapshot for snapshot in survey["snapshots"]]
        if survey["history"]:
            self._blocks["histories"].append(trial | survey["history"])
        if survey["members"]:
            members = {"member": np.arange(survey["size"]), "name": survey["names"]}
            self._blocks["members"].append(trial | survey["members"] | members)

    def _add_outcome(self, names: Block, outcome: Content, survey: Content | None) -> None:
        metric = self._metrics[names["data"]]
        training_steps = survey["history"].get("steps", [None])[-1] if survey else None
        scores = {name: outcome.get(name) for name in SCORES}
        costs = {"steps": outcome.get("steps", training_steps), "cpu_seconds": _model_seconds(outcome["record"])}
        self._blocks["trials"].append(names | scores | costs | {"metric": metric.name})

        target = target_of(outcome["target"]) if "target" in outcome else None
        if "curve" in outcome:
            curve = dict(zip(("size", "selection_score", "test_score"), outcome["curve"], strict=True))
            self._blocks["curves"].append(names | curve)
        if "ambiguity" in outcome:
            self._blocks["ambiguity"].append(names | outcome["ambiguity"])
        if "combiner" in outcome and outcome["combiner"]["kind"] in FIXED_WEIGHTS:
            score_to_value = metric.direction(target.spread if target else 1.0)
            self._add_weights(names, outcome, survey["names"] if survey else None, score_to_value)
        if target and outcome.get("predictions") is not None:
            self._add_predictions(names, target, outcome["labels"], outcome["predictions"])
        if outcome.get("features") and names["seed"] == self._first_seed:
            variant = {name: names[name] for name in ("config", "method", "algorithm")}
            listed = self.facts[names["data"]].setdefault("features", [])
            listed += [variant | {"formula": formula, "gain": gain} for formula, gain in outcome["features"]]
        if "jackknife" in outcome:
            self._add_jackknife(names, outcome["jackknife"], outcome["record"]["rows"])

    def _add_weights(self, names: Block, outcome: Content, agents: list[str] | None, score_to_value: float) -> None:
        """Every agent is listed, and of evolved members only those that have a weight."""
        weights = outcome["combiner"]["weights"]
        members = np.arange(len(weights)) if agents else np.flatnonzero(weights)
        block = names | {"member": members, "name": agents, "weight": weights[members]}
        details = outcome["details"]
        if "repeats" in details and "progress" in details:  # EVEN's
            repeats = details["repeats"][:, members]
            block["mean_weight"] = repeats.mean(axis=0)
            block["min_weight"] = repeats.min(axis=0)
            block["max_weight"] = repeats.max(axis=0)
            progress = score_to_value * details["progress"]
            generations = np.unique(np.geomspace(1, len(progress), PROGRESS_POINTS).round().astype(int))
            best, mean = progress[generations - 1].T
            self._blocks["progress"].append(names | {"generation": generations, "best_score": best, "mean_score": mean})
        self._blocks["weights"].append(block)

    def _add_predictions(self, names: Block, target: Target, labels: np.ndarray, predictions: np.ndarray) -> None:
        if isinstance(target, RegressionTarget):
            sample = slice(None, None, math.ceil(len(labels) / PREDICTED_POINTS))
            points = {"label": target.decode(labels[sample]), "prediction": target.decode(predictions[sample])}
            self._blocks["predictions"].append(names | points)
        else:
            (true, predicted), counts = np.unique([labels, predictions], axis=1, return_counts=True)
            cells = {"true": target.decode(true), "predicted": target.decode(predicted), "rows": counts}
            self._blocks["confusion"].append(names | cells)

    def _add_jackknife(self, names: Block, jackknife: Content, row_counts: dict[str, int]) -> None:
        split = SplitFacts(
            test_set=jackknife["test_set"],
            test_units=jackknife["units"],
            test_rows=row_counts["test"],
            other_rows=row_counts["train"] + row_counts["validation"],
        )
        self.facts[names["data"]].setdefault("splits", {})[str(names["seed"])] = split._asdict()
        scores = jackknife["scores"]
        self._blocks["jackknife"].append(names | {"block": np.arange(len(scores)), "test_score": scores})

    def _add_sweep_trial(self, pool: ExpectedPool, seed: int) -> None:
        """What a sweep's jobs call their test rows are its own ranking rows."""
        trial = _trial_names(pool, seed)
        folder = self._folder / SEARCH
        if pool.survey and (survey := self._read(folder, pool, seed, None)):
            for snapshot in survey["snapshots"]:
                self._blocks["sweep_snapshots"].append(trial | snapshot | {"ranking_score": snapshot["test_score"]})
        for algorithm in pool.algorithms:
            if outcome := self._read(folder, pool, seed, algorithm):
                row = trial | {"algorithm": algorithm, "size": outcome["size"], "ranking_score": outcome["test_score"]}
                swept = {SETTING_PREFIX + name: value for name, value in outcome["record"]["overrides"].items()}
                self._blocks["sweep"].append(row | swept)


def _trial_names(pool: ExpectedPool, seed: int) -> Block:
    return {"data": pool.data, "config": pool.config, "method": pool.method, "seed": seed}


def _shares_test_rows(facts: Observed) -> bool:
    return len({split["test_set"] for split in facts.get("splits", {}).values()}) == 1


def _model_seconds(record: Record) -> float:
    """The CPU seconds that made one model, without the jobs that all methods share."""
    own_steps = (step for step in record["steps"] if step["stage"] not in ("prepare", "propose"))
    return round(sum(step["cpu_seconds"] for step in own_steps), 3)


def _frame(blocks: list[Block], columns: list[str]) -> pd.DataFrame:
    """Join the blocks into one frame. Extending plain lists is far faster than concatenating small frames."""
    extra = [name for block in blocks for name in block if name.startswith(EXTRA_COLUMNS)]
    values: dict[str, list[Any]] = {name: [] for name in [*columns, *extra]}
    for block in blocks:
        length = max((len(value) for value in block.values() if isinstance(value, list | np.ndarray)), default=1)
        for name, column in values.items():
            value = block.get(name)
            if isinstance(value, np.ndarray):
                value = value.tolist()
            column += value if isinstance(value, list) else [value] * length
    frame = pd.DataFrame(values)
    # A user's search may give one of these names to a column of fractions.
    counts = [name for name in COUNTS if name in values and (frame[name].dropna() % 1 == 0).all()]
    return frame.astype(dict.fromkeys(counts, "Int64"))


def _summary(trials: pd.DataFrame) -> pd.DataFrame:
    trials = trials.astype({"test_score_best_size": float, "size": float})
    return trials.groupby(VARIANT, sort=False, as_index=False).agg(
        trials=("seed", "size"),
        median_size=("size", "median"),
        test_mean=("test_score", "mean"),
        test_sd=("test_score", "std"),
        best_size_mean=("test_score_best_size", "mean"),
        metric=("metric", "first"),
    )
