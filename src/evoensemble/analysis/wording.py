"""How tables and figures spell a study's names and numbers, and the sentences that their captions share."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from evoensemble.analysis.statistics import FEWEST_FOR_BOOTSTRAP, Estimate
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.verdicts import MOST_SEEDS
from evoensemble.reporting.table import Formatted
from evoensemble.reporting.text import sentences

SPELLINGS = {
    "warmup": "Warm-up",
    "greedy1": "Greedy 1",
    "greedy2": "Greedy 2",
    "oet1": "OET 1",
    "oet2": "OET 2",
    "cma": "CMA-ES",
    "dvote": "DVote",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "partitioned_oner": "Partitioned 1R",
    "dbrr": "DBRR",
    "even": "EVEN",
    "knora": "KNORA",
    "neat": "NEAT",
    "qdo": "QDO",
    "nsga2": "NSGA-II",
    "map_elites": "MAP-Elites",
}
SMALLEST_P = 0.001
NO_TEST = "No statistical test is applied."
INTERVAL = "95% CI"
"""The heading of a column of confidence intervals."""
ABOUT_SEEDS_NEEDED = (
    "Seeds needed are about how many in all would settle it, if the difference and its spread stayed as they are."
)


@dataclass(frozen=True)
class Names:
    """Spells the names in a config: as they stand there or, `for_paper`, as a reader would."""

    chosen: Mapping[str, str]
    """The user's own spellings, from `show.names`."""
    for_paper: bool = False

    def spell(self, name: str) -> str:
        if name in self.chosen:
            return self.chosen[name]
        return _readable(name) if self.for_paper else name

    def on(self, subject: str, data: DataSetResults) -> str:
        """The title of something that is about one data set."""
        return f"{subject} on {self.spell(data.label)}"

    def of_pool(self, variant: Variant, among: Iterable[Variant]) -> str:
        """A pool's name: as much of its config and method as tells it apart from those it is `among`."""
        return self._label(variant, among, with_algorithm=False)

    def of_variant(self, variant: Variant, among: Iterable[Variant]) -> str:
        """A variant's name: that of its pool, and its algorithm."""
        return self._label(variant, among, with_algorithm=True)

    def _label(self, variant: Variant, among: Iterable[Variant], with_algorithm: bool) -> str:
        if variant.is_baseline:
            return self.spell(variant.algorithm)
        others = [other for other in among if not other.is_baseline]
        parts = []
        if len({other.config for other in others}) > 1:
            parts.append(variant.config)
        if not parts or len({other.method for other in others}) > 1:
            parts.append(variant.method)
        if with_algorithm:
            parts.append(variant.algorithm)
        return " / ".join(map(self.spell, parts))

    def cells(self, variant: Variant, among: Iterable[Variant]) -> dict[str, str]:
        """Its config, method and algorithm, as the first columns of a table."""
        shows_config = len({other.config for other in among}) > 1 and not variant.is_baseline
        return {
            "Config": self.spell(variant.config) if shows_config else "",
            "Method": self.spell(variant.method),
            "Algorithm": self.spell(variant.algorithm),
        }

    def left_out(
        self, shown: Collection[Variant], among: list[Variant], lacking: str, with_algorithm: bool = False
    ) -> str:
        """A sentence for a caption, so that nothing drops a method in silence."""
        absent = [self._label(variant, among, with_algorithm) for variant in among if variant not in shown]
        return f"Left out, for lack of {lacking}: {', '.join(absent)}." if absent else ""


def _readable(name: str) -> str:
    """`random_forest` is Random forest. A name with a capital in it is already spelled as someone wanted."""
    if name in SPELLINGS:
        return SPELLINGS[name]
    return name.replace("_", " ").capitalize() if re.fullmatch(r"[a-z][a-z\d_]*", name) else name


def file_name(subject: str, data: DataSetResults, *more: str) -> str:
    """The name of a table's or figure's files, which includes the data set's only if the study has several."""
    has_several = len(data.study.experiments) > 1
    return "-".join([subject, data.label, *more] if has_several else [subject, *more])


def number_text(value: float, form: str) -> Formatted:
    """A number under the format specification `form`. Empty for NaN."""
    return Formatted("" if pd.isna(value) else format(value, form), {"{}": value})


def score_text(data: DataSetResults, value: float, *, signed: bool = False, form: str | None = None) -> Formatted:
    """A score of the data set's metric, or of another one whose format is `form`. Empty for NaN."""
    if data.study.show.decimals is not None:
        form = f".{data.study.show.decimals}f"
    elif form is None:
        form = data.metric.number_format(data.typical_score)
    return number_text(value, f"+z{form}" if signed else f"z{form}")


def _interval(found: Estimate, low: str, high: str) -> Formatted:
    return Formatted(f"[{low}, {high}]" if low else "", {"{} low": found.low, "{} high": found.high})


def interval_text(data: DataSetResults, found: Estimate, *, signed: bool = False) -> Formatted:
    return _interval(found, score_text(data, found.low, signed=signed), score_text(data, found.high, signed=signed))


def difference_text(data: DataSetResults, difference: Estimate) -> str:
    """Such as "+0.043 [+0.035, +0.051]"."""
    return sentences(score_text(data, difference.mean, signed=True), interval_text(data, difference, signed=True))


def seeds_needed_text(data: DataSetResults, seeds: float) -> Formatted:
    """A result of `seeds_to_settle`, for a table's cell."""
    if math.isnan(seeds):
        return Formatted("too early to say", {"{}": seeds})
    if math.isfinite(seeds):
        return Formatted(f"about {seeds:,}", {"{}": seeds})
    return Formatted("more rows, not seeds" if data.splits else f"over {MOST_SEEDS:,}", {"{}": seeds})


def seeds_needed_words(data: DataSetResults, seeds: float) -> str:
    """The same as a clause."""
    if math.isnan(seeds):
        return "it is too early to say how many seeds would settle it, so run more"
    if math.isfinite(seeds):
        return f"about {seeds:,} seeds in all could settle it"
    if data.splits:
        return "more seeds are unlikely to settle it: that takes more rows"
    return f"it would take over {MOST_SEEDS:,} seeds to settle it"


def mean_and_sd_text(data: DataSetResults, values: pd.Series, form: str | None = None) -> Formatted:
    """Such as "0.50 ± 0.13", or the mean alone for a single value."""
    numbers = {"{}": values.mean(), "{} SD": values.std()}
    texts = [score_text(data, number, form=form) for number in numbers.values()]
    return Formatted(" ± ".join(filter(None, texts)), numbers)


def ratio_text(ratio: Estimate) -> Formatted:
    return number_text(ratio.mean, ".3f")


def ratio_interval_text(ratio: Estimate) -> Formatted:
    return _interval(ratio, number_text(ratio.low, ".3f"), number_text(ratio.high, ".3f"))


def p_text(p: float) -> Formatted:
    return Formatted(f"<{SMALLEST_P}", {"{}": p}) if p < SMALLEST_P else number_text(p, ".3f")


def count_text(count: float) -> Formatted:
    return number_text(count, ",.0f")


def repeated_cell(cell: str) -> Formatted:
    """A cell that repeats the one above it: blank for a reader, and filled in the CSV."""
    return Formatted("", cell.values if isinstance(cell, Formatted) else {"{}": cell})


def counted_seeds(counts: Collection[int]) -> str:
    """Such as "10 seeds", or "8 to 10 seeds" if the counts differ."""
    fewest = min(counts, default=0)
    most = max(counts, default=0)
    if fewest < most:
        return f"{fewest} to {most} seeds"
    return "1 seed" if most == 1 else f"{most} seeds"


def _seed_counts(data: DataSetResults) -> list[int]:
    return [len(data.trials(variant)) for variant in data.variants]


def seeds_text(data: DataSetResults) -> str:
    """How many seeds have finished, which is fewer for some methods while a study is partial."""
    return counted_seeds(_seed_counts(data))


def which_is_better(data: DataSetResults) -> str:
    return "higher is better" if data.metric.sign > 0 else "lower is better"


def about_intervals(data: DataSetResults) -> str:
    """The seeds and the statistical test behind the confidence intervals and verdicts on this data set."""
    opening = f"Tests and 95% confidence intervals (CI) are over {seeds_text(data)}, by"
    if not data.splits:
        counts = _seed_counts(data)
        if min(counts, default=0) >= FEWEST_FOR_BOOTSTRAP:
            return f"{opening} the bootstrap-t test, or the sign test where all seeds give one value."
        if max(counts, default=0) < FEWEST_FOR_BOOTSTRAP:
            return f"{opening} Student's t-test."
        return f"{opening} the bootstrap-t test, or Student's t-test below {FEWEST_FOR_BOOTSTRAP} seeds."
    if data.shares_test_rows:
        return (
            f"{opening} a t-test. All seeds share their test rows, so the sampling error of those rows, from a "
            "jackknife over blocks of them, is added to the variation between seeds."
        )
    splits = data.splits.values()
    parts = [f"{opening} the corrected resampled t-test, since repeated splits overlap."]
    if any(split.has_groups for split in splits):
        parts.append("The correction is doubled for groups.")
    if len({split.test_set for split in splits}) < len(splits):
        parts.append("Seeds with the same test rows count as one split.")
    return sentences(*parts)


def about_all_intervals(data_sets: Iterable[DataSetResults], names: Names) -> str:
    """`about_intervals` once if it is the same for all data sets, and else with those that each version is for."""
    labels_by_version: dict[str, list[str]] = {}
    for data in data_sets:
        labels_by_version.setdefault(about_intervals(data), []).append(names.spell(data.label))
    if len(labels_by_version) == 1:
        return next(iter(labels_by_version))
    return " ".join(f"{', '.join(labels)}: {version}" for version, labels in labels_by_version.items())


def about_test_environment(data: DataSetResults) -> str:
    """A sentence on the test environment, if it differs from that of training."""
    source = data.description["source"]
    if isinstance(source, dict) and source.get("test_vary"):
        return f"The test episodes take the {len(source['test_vary'])} entries of test_vary in turn."
    changed = source.get("test_kwargs") if isinstance(source, dict) else None
    if not changed:
        return ""
    listed = ", ".join(f"{name} = {value}" for name, value in changed.items())
    return f"The test episodes have {listed}, which training and selection never met."
