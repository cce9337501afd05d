"""One study's results, as its tables and figures read them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from functools import cached_property, reduce
from operator import add, itemgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from evoensemble.analysis.names import readable
from evoensemble.analysis.statistics import Estimate, estimate, pooled
from evoensemble.analysis.tidy import ROW, read_description, read_tidy
from evoensemble.analysis.variance import Sample, SplitFacts
from evoensemble.config.presentation import Presentation
from evoensemble.metrics.base import Metric, metric_named
from evoensemble.storage.layout import BASELINE, TrialFiles
from evoensemble.tasks.base import TaskKind, task_kind_of


class Variant(NamedTuple):
    """One way of making a model: a row of the main table."""

    config: str
    method: str
    algorithm: str

    @property
    def family(self) -> str:
        """What `show.methods` calls it."""
        return self.algorithm if self.method == BASELINE else self.method


class StudyResults:
    def __init__(self, folder: Path, show: Presentation) -> None:
        self.folder, self.show, self.description = folder, show, read_description(folder)
        self.name = self.description["study"]
        self.experiments = {experiment["label"]: experiment for experiment in self.description["experiments"]}
        self._frames: dict[str, pd.DataFrame] = {}
        self._groups: dict[tuple[str, ...], dict[Any, np.ndarray]] = {}
        self._samples: dict[tuple[Any, ...], Sample] = {}
        self._spell: Callable[[str], str] = str

    def for_paper(self) -> Self:
        """The same results, with names spelled for readers and not as a config has them."""
        twin = copy(self)
        twin._spell = readable
        return twin

    def frame(self, name: str) -> pd.DataFrame:
        if name not in self._frames:
            self._frames[name] = read_tidy(self.folder, name)
        return self._frames[name]

    def rows(self, name: str, **equal: str) -> pd.DataFrame:
        """Those of a tidy file that have these values, and are shown."""
        frame, columns = self.frame(name), (name, *equal)
        if columns not in self._groups:
            self._groups[columns] = frame.groupby(list(equal)).indices
        frame = frame.iloc[self._groups[columns].get(itemgetter(*equal)(equal), [])]
        if self.show.methods is not None:
            frame = frame[frame["method"].isin([*self.show.methods, BASELINE])]
        if self.show.algorithms is not None and "algorithm" in frame:
            frame = frame[frame["algorithm"].isin(self.show.algorithms) | (frame["method"] == BASELINE)]
        return frame

    def pool_rows(self, name: str, data: str, variant: Variant) -> pd.DataFrame:
        return self.rows(name, data=data, config=variant.config, method=variant.method)

    def trial_files(self, data: str, variant: Variant, seed: int) -> TrialFiles:
        """Partial results are gathered in a folder within their study's."""
        folder = self.folder if (self.folder / "trials").is_dir() else self.folder.parent
        return TrialFiles(folder, data, variant.config, variant.method, seed)

    @cached_property
    def pools(self) -> list[tuple[str, str]]:
        """The config and method of each, shown or not."""
        return list(dict.fromkeys((config, method) for _, config, method, _ in self._trials if method != BASELINE))

    @cached_property
    def _trials(self) -> dict[Any, pd.DataFrame]:
        return {key: trials.set_index("seed") for key, trials in self.frame("trials").groupby(ROW, sort=False)}

    @property
    def data(self) -> list[str]:
        return [name for name in self.experiments if self.variants(name)]

    def variants(self, data: str) -> list[Variant]:
        """Those that are shown, in their order."""
        methods, algorithms = self.show.methods, self.show.algorithms
        variants = [Variant(*key[1:]) for key in self._trials if key[0] == data]
        if methods is not None:
            variants = [variant for variant in variants if variant.family in methods]
        if algorithms is not None:
            variants = [
                variant for variant in variants if variant.method == BASELINE or variant.algorithm in algorithms
            ]
        pools = list(dict.fromkeys((variant.config, variant.family) for variant in variants))

        def place(variant: Variant) -> tuple[int, ...]:
            by_method = methods.index(variant.family) if methods else 0
            by_algorithm = algorithms.index(variant.algorithm) if algorithms and variant.algorithm in algorithms else 0
            return by_method, pools.index((variant.config, variant.family)), by_algorithm

        return sorted(variants, key=place)

    def trials(self, data: str, variant: Variant) -> pd.DataFrame:
        """Indexed by seed. Empty if none has finished."""
        return self._trials[data, *variant] if (data, *variant) in self._trials else self.frame("trials").iloc[:0]

    def is_agents(self, data: str, variant: Variant) -> bool:
        return variant.method in [agents["label"] for agents in self.experiments[data]["agents"]]

    def task(self, data: str) -> type[TaskKind]:
        return task_kind_of(self.experiments[data]["metric"])

    def measure(self, data: str) -> Metric:
        return metric_named(self.experiments[data]["metric"])

    def headlines(self, data: str) -> list[Variant]:
        """One variant for each pool and baseline: that of the reference algorithm, which no test score has chosen."""
        pools: dict[tuple[str, str], list[Variant]] = {}
        for variant in self.variants(data):
            pools.setdefault((variant.config, variant.family), []).append(variant)

        def preference(variant: Variant) -> tuple[bool, ...]:
            usual = "even" if self.is_agents(data, variant) else "greedy2"
            algorithm = variant.algorithm
            return algorithm == self.show.reference_algorithm, algorithm == usual, algorithm != "random"

        return [max(variants, key=preference) for variants in pools.values()]

    def reference(self, variants: list[Variant]) -> Variant:
        asked = [variant for variant in variants if variant.family == self.show.reference]
        usual = [
            variant for variant in variants if variant.family == "control" and variant.config == variants[0].config
        ]
        return (asked or usual or variants)[0]

    def sign(self, data: str) -> int:
        return self.measure(data).sign

    def better(self, data: str) -> str:
        return f"{'higher' if self.sign(data) > 0 else 'lower'} is better"

    def splits(self, data: str) -> dict[int, SplitFacts]:
        """By seed. A control task has none."""
        return {int(seed): SplitFacts(**facts) for seed, facts in self.experiments[data].get("splits", {}).items()}

    def shares_rows(self, data: str) -> bool:
        """Whether all seeds have the same test rows."""
        return len({split.test_set for split in self.splits(data).values()}) == 1

    @cached_property
    def _left_out(self) -> dict[Any, pd.Series]:
        scores = self.frame("jackknife").groupby(ROW, sort=False)
        return {key: rows.set_index(["seed", "block"])["test_score"] for key, rows in scores}

    def sample(self, data: str, terms: dict[Variant, int], in_logs: bool = False, column: str = "test_score") -> Sample:
        """The sum of these variants' scores, each with its sign, on the seeds that all of them have."""
        if (key := (data, *terms.items(), in_logs, column)) not in self._samples:
            self._samples[key] = self._sample(data, terms, in_logs, column)
        return self._samples[key]

    def _sample(self, data: str, terms: dict[Variant, int], in_logs: bool, column: str) -> Sample:
        def summed(scores_of: Callable[[Variant], pd.Series]) -> pd.Series:
            scale = (lambda scores: np.log(scores.where(scores > 0))) if in_logs else (lambda scores: scores)
            return reduce(add, (sign * scale(scores_of(variant).astype(float)) for variant, sign in terms.items()))

        values = summed(lambda variant: self.trials(data, variant)[column]).dropna()
        splits, left_out, (low, high) = self.splits(data), None, self.measure(data).bounds
        if self.shares_rows(data) and len(values):
            scores = summed(lambda variant: self._left_out[data, *variant])
            left_out = scores.loc[values.index].groupby("block").mean(skipna=False).to_numpy(float)
        return Sample(values.to_numpy(float), [splits[seed] for seed in values.index if splits], left_out, high - low)

    def ratio(self, sets: Sequence[str], first: Variant, second: Variant) -> Estimate:
        """The geometric mean of `first`'s losses over `second`'s. There is none if one of them is ever 0."""
        plain, logs = ([self.sample(data, {first: 1, second: -1}, flag) for data in sets] for flag in (False, True))
        if not all(len(one.values) == len(other.values) > 0 for one, other in zip(plain, logs, strict=True)):
            return Estimate(np.nan)
        found = pooled(logs)
        return Estimate(np.exp(found.mean), np.exp(found.low), np.exp(found.high), found.p)

    def mean(self, data: str, variant: Variant) -> Estimate:
        found = estimate(self.sample(data, {variant: 1}))
        low, high = np.clip([found.low, found.high], *self.measure(data).bounds)
        return found._replace(low=low, high=high)

    def how_intervals(self, data: str) -> str:
        if not self.splits(data):
            return "Intervals are 95% bootstrap-t intervals over seeds (Student's t below five seeds)."
        if self.shares_rows(data):
            return (
                "Intervals are 95%. All seeds share their test rows, so the luck of the rows, from a jackknife over "
                "blocks of them, is added to that of the seeds."
            )
        splits = self.splits(data).values()
        return (
            "Intervals are 95%, by the corrected resampled t-test, since repeated splits overlap."
            + " The correction is doubled for groups." * any(split.has_groups for split in splits)
            + " Seeds with the same test rows count as one split."
            * (len({split.test_set for split in splits}) < len(splits))
        )

    def how_tested(self, data: str) -> str:
        """A sentence and a space, if the test's environment is not that of training."""
        source = self.experiments[data]["source"]
        changed = source.get("test_kwargs", {}) if isinstance(source, dict) else {}
        listed = ", ".join(f"{name} = {value}" for name, value in changed.items())
        return f"The test episodes have {listed}, which training and selection never met. " * bool(changed)

    def metric(self, data: str) -> str:
        return self.measure(data).label

    def display(self, name: str) -> str:
        return self.show.names.get(name, self._spell(name))

    def label(self, variant: Variant, among: Iterable[Variant], algorithm: bool = False) -> str:
        """As much of its name as tells it apart."""
        if variant.method == BASELINE:
            return self.display(variant.algorithm)
        others = [other for other in among if other.method != BASELINE]
        parts = [variant.config] * (len({other.config for other in others}) > 1)
        parts += [variant.method] * (not parts or len({other.method for other in others}) > 1)
        parts += [variant.algorithm] * algorithm
        return " / ".join(map(self.display, parts))

    def left_out(self, shown: Collection[Variant], among: list[Variant], lacking: str, algorithm: bool = False) -> str:
        """For a caption, so that nothing drops a method in silence."""
        absent = ", ".join(self.label(variant, among, algorithm) for variant in among if variant not in shown)
        return f"Left out, for lack of {lacking}: {absent}." * bool(absent)

    @cached_property
    def _usual_scores(self) -> pd.Series:
        return self.frame("trials").groupby("data")["test_score"].median()

    def number(self, data: str, value: float, sign: str = "", usual: str | None = None) -> str:
        """`usual` is the format of another metric than the data set's."""
        usual = usual or self.measure(data).number_format(self._usual_scores.get(data, 0))
        form = usual if self.show.decimals is None else f".{self.show.decimals}f"
        return "" if pd.isna(value) else f"{value:{sign}z{form}}"

    def interval(self, data: str, found: Estimate, sign: str = "") -> str:
        if np.isnan(found.low):
            return ""
        return f"[{self.number(data, found.low, sign)}, {self.number(data, found.high, sign)}]"

    def file_name(self, name: str, data: str, *more: str) -> str:
        return "-".join([name, *[data] * (len(self.experiments) > 1), *more])

    def all_headlines(self) -> list[Variant]:
        return list(dict.fromkeys(variant for data in self.data for variant in self.headlines(data)))

    def common_variants(self) -> list[Variant]:
        """The headline variants that every data set has."""
        each = [self.headlines(data) for data in self.data]
        return [variant for variant in self.all_headlines() if all(variant in headlines for headlines in each)]

    def score_matrix(self, variants: list[Variant]) -> np.ndarray:
        """(data sets, variants) mean test scores, with higher better."""
        means = [[self.trials(data, variant)["test_score"].mean() for variant in variants] for data in self.data]
        return np.array([self.sign(data) * np.array(row) for data, row in zip(self.data, means, strict=True)])
