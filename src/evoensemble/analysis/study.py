"""One study's results, as far as its `show` settings let them through."""

import math
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evoensemble.analysis.tidy import VARIANT, ExperimentDescription, read_description, read_tidy
from evoensemble.analysis.variance import SplitFacts
from evoensemble.config.presentation import Presentation
from evoensemble.metrics.base import Metric
from evoensemble.storage.layout import BASELINE, TrialFiles
from evoensemble.tasks.base import task_kind


def described_metric(description: ExperimentDescription) -> Metric:
    """A data set's metric as `study.json` has it, which needs none of a plug-in's code."""
    return Metric.from_details(description["metric"], description["task"], description["metric_details"])


class Variant(NamedTuple):
    """One way of making a model: a row of the main table."""

    config: str
    method: str
    algorithm: str

    @property
    def is_baseline(self) -> bool:
        return self.method == BASELINE

    @property
    def shown_as(self) -> str:
        """What `show.methods` calls it."""
        return self.algorithm if self.is_baseline else self.method

    @property
    def pool(self) -> tuple[str, str]:
        """Equal for the variants that combine the same members."""
        return self.config, self.method


class TidyFiles:
    """A study's tidy files. Each is read once, and indexed once for each set of columns that it is searched by."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._frames: dict[str, pd.DataFrame] = {}
        self._indices: dict[tuple[str, ...], dict[Any, np.ndarray]] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._frames:
            self._frames[name] = read_tidy(self.folder, name)
        return self._frames[name]

    def where(self, name: str, **values: str) -> pd.DataFrame:
        """The rows of a file that have these values in these columns."""
        columns = (name, *values)
        if columns not in self._indices:
            self._indices[columns] = self[name].groupby(list(values)).indices
        key = itemgetter(*values)(values)  # as pandas has it: one value alone, and several in a tuple
        return self[name].iloc[self._indices[columns].get(key, [])]


class StudyResults:
    """The study in a results folder."""

    def __init__(self, folder: Path, show: Presentation) -> None:
        self.folder = folder
        self.show = show
        self.files = TidyFiles(folder)
        self.description = read_description(folder)
        self.name = self.description["study"]
        self.experiments = {entry["label"]: DataSetResults(self, entry) for entry in self.description["experiments"]}
        """Every data set by its label, also one on which no trial has finished."""

    @cached_property
    def data_sets(self) -> list["DataSetResults"]:
        """The data sets that have something to show."""
        return [data for data in self.experiments.values() if data.variants]

    @cached_property
    def pools(self) -> list[tuple[str, str]]:
        """The config and method of each pool, shown or not."""
        variants = (variant for data in self.experiments.values() for variant in data.finished)
        return list(dict.fromkeys(variant.pool for variant in variants if not variant.is_baseline))

    @cached_property
    def headlines(self) -> list[Variant]:
        """The headline variants of any data set."""
        return list(dict.fromkeys(variant for data in self.data_sets for variant in data.headlines))

    @cached_property
    def common_headlines(self) -> list[Variant]:
        """The headline variants that every data set has."""
        return [variant for variant in self.headlines if all(variant in data.headlines for data in self.data_sets)]

    def reference(self, variants: list[Variant]) -> Variant:
        """The one that the others are compared with: as `show.reference` says, or else the control, or the first."""
        asked = [variant for variant in variants if variant.shown_as == self.show.reference]
        first_config = variants[0].config
        controls = [variant for variant in variants if variant.shown_as == "control" and variant.config == first_config]
        return (asked or controls or variants)[0]


class DataSetResults:
    """A study's trials on one data set or control task."""

    def __init__(self, study: StudyResults, description: ExperimentDescription) -> None:
        self.study = study
        self.description = description
        self.label = description["label"]
        self.metric = described_metric(description)
        self.task = task_kind(description["task"])
        self.splits = {int(seed): SplitFacts(**facts) for seed, facts in description.get("splits", {}).items()}
        """The facts of each seed's split. A control task has none."""

    @property
    def shares_test_rows(self) -> bool:
        """Whether all seeds have the same test rows."""
        return len({split.test_set for split in self.splits.values()}) == 1

    @property
    def most_test_sets(self) -> float:
        """How many different ones any number of seeds could have: folds in time are the same in every repeat."""
        split = self.description.get("split") or {}
        is_by_time = split.get("time") not in (None, "none")
        return (split.get("folds") or 1) if is_by_time else math.inf

    @cached_property
    def finished(self) -> dict[Variant, pd.DataFrame]:
        """The trials of each variant, shown or not, indexed by seed."""
        trials = self.study.files.where("trials", data=self.label).groupby(VARIANT[1:], sort=False)
        return {Variant(*names): rows.set_index("seed") for names, rows in trials}

    def trials(self, variant: Variant) -> pd.DataFrame:
        """A variant's trials, indexed by seed. Empty if none has finished."""
        return self.finished[variant] if variant in self.finished else self.study.files["trials"].iloc[:0]

    @cached_property
    def typical_score(self) -> float:
        """The median test score, which decides how many decimals a score in the target's units needs."""
        scores = self.study.files.where("trials", data=self.label)["test_score"]
        return scores.median() if len(scores) else 0

    def published_score(self, variant: Variant) -> float:
        """The figure that `show.published` gives for it, or NaN."""
        for entry in self.study.show.published:
            if (entry.data, entry.config, entry.method) == (self.label, *variant.pool):
                return entry.scores.get(variant.algorithm, math.nan)
        return math.nan

    def rows(self, name: str, **values: str) -> pd.DataFrame:
        """The rows of a tidy file that have these values, and are shown."""
        show = self.study.show
        rows = self.study.files.where(name, data=self.label, **values)
        if show.methods is not None:
            rows = rows[rows["method"].isin([*show.methods, BASELINE])]
        if show.algorithms is not None and "algorithm" in rows:
            rows = rows[rows["algorithm"].isin(show.algorithms) | (rows["method"] == BASELINE)]
        return rows

    def pool_rows(self, name: str, variant: Variant) -> pd.DataFrame:
        """The rows of a tidy file that are about the variant's pool."""
        return self.rows(name, config=variant.config, method=variant.method)

    def variant_rows(self, name: str, variant: Variant) -> pd.DataFrame:
        """The rows of a tidy file that are about the variant."""
        return self.rows(name, **variant._asdict())

    def trial_files(self, variant: Variant, seed: int) -> TrialFiles:
        """Where the files of the variant's pool are, under one seed."""
        folder = self.study.folder
        if not (folder / "trials").is_dir():  # partial results are gathered in a folder within their study's
            folder = folder.parent
        return TrialFiles(folder, self.label, variant.config, variant.method, seed)

    def has_agents(self, variant: Variant) -> bool:
        """Whether its members are a set of scikit-learn estimators, and not evolved."""
        return any(agents["label"] == variant.method for agents in self.description["agents"])

    @cached_property
    def variants(self) -> list[Variant]:
        """The variants that are shown, in their order."""
        methods = self.study.show.methods
        algorithms = self.study.show.algorithms
        shown = [
            variant
            for variant in self.finished
            if (methods is None or variant.shown_as in methods)
            and (algorithms is None or variant.is_baseline or variant.algorithm in algorithms)
        ]
        pools = list(dict.fromkeys((variant.config, variant.shown_as) for variant in shown))

        def position(variant: Variant) -> tuple[int, int, int]:
            by_method = methods.index(variant.shown_as) if methods else 0
            by_algorithm = algorithms.index(variant.algorithm) if algorithms and variant.algorithm in algorithms else 0
            return by_method, pools.index((variant.config, variant.shown_as)), by_algorithm

        return sorted(shown, key=position)

    @cached_property
    def headlines(self) -> list[Variant]:
        """One variant for each pool and baseline: that of the reference algorithm, which no test score has chosen."""
        pools: dict[tuple[str, str], list[Variant]] = {}
        for variant in self.variants:
            pools.setdefault((variant.config, variant.shown_as), []).append(variant)

        def preference(variant: Variant) -> tuple[bool, bool, bool]:
            usual = "even" if self.has_agents(variant) else "greedy2"
            algorithm = variant.algorithm
            return algorithm == self.study.show.reference_algorithm, algorithm == usual, algorithm != "random"

        return [max(variants, key=preference) for variants in pools.values()]
