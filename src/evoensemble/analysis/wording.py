"""How tables and figures spell a study's names and numbers, and the sentences that their captions share."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evoensemble.analysis.statistics import Estimate
from evoensemble.analysis.study import DataSetResults, Variant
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
}
SMALLEST_P = 0.001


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
        """As much of its config and method as tells it apart."""
        return self._label(variant, among, with_algorithm=False)

    def of_variant(self, variant: Variant, among: Iterable[Variant]) -> str:
        """The same, and its algorithm."""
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
    """It names the data set only where the study has several."""
    has_several = len(data.study.experiments) > 1
    return "-".join([subject, data.label, *more] if has_several else [subject, *more])


def score_text(data: DataSetResults, value: float, *, signed: bool = False, form: str | None = None) -> str:
    """Empty for NaN. `form` is the format of another metric than the data set's."""
    if pd.isna(value):
        return ""
    if data.study.show.decimals is not None:
        form = f".{data.study.show.decimals}f"
    elif form is None:
        form = data.metric.number_format(data.typical_score)
    return format(value, f"+z{form}" if signed else f"z{form}")


def interval_text(data: DataSetResults, found: Estimate, *, signed: bool = False) -> str:
    if np.isnan(found.low):
        return ""
    return f"[{score_text(data, found.low, signed=signed)}, {score_text(data, found.high, signed=signed)}]"


def mean_and_sd_text(data: DataSetResults, values: pd.Series, form: str | None = None) -> str:
    """A single value has no standard deviation."""
    texts = [score_text(data, values.mean(), form=form), score_text(data, values.std(), form=form)]
    return " ± ".join(filter(None, texts))


def ratio_text(ratio: Estimate) -> str:
    return "" if np.isnan(ratio.mean) else f"{ratio.mean:.3f}"


def ratio_interval_text(ratio: Estimate) -> str:
    return "" if np.isnan(ratio.low) else f"[{ratio.low:.3f}, {ratio.high:.3f}]"


def p_text(p: float) -> str:
    if np.isnan(p):
        return ""
    return f"<{SMALLEST_P}" if p < SMALLEST_P else f"{p:.3f}"


def count_text(count: float) -> str:
    return "" if np.isnan(count) else f"{count:,.0f}"


def which_is_better(data: DataSetResults) -> str:
    return "higher is better" if data.metric.sign > 0 else "lower is better"


def about_intervals(data: DataSetResults) -> str:
    """How the confidence intervals on this data set are made."""
    if not data.splits:
        return "Intervals are 95% bootstrap-t intervals over seeds (Student's t below five seeds)."
    if data.shares_test_rows:
        return (
            "Intervals are 95%. All seeds share their test rows, so the luck of the rows, from a jackknife over "
            "blocks of them, is added to that of the seeds."
        )
    splits = data.splits.values()
    parts = ["Intervals are 95%, by the corrected resampled t-test, since repeated splits overlap."]
    if any(split.has_groups for split in splits):
        parts.append("The correction is doubled for groups.")
    if len({split.test_set for split in splits}) < len(splits):
        parts.append("Seeds with the same test rows count as one split.")
    return sentences(*parts)


def about_test_environment(data: DataSetResults) -> str:
    """A sentence, if it is not that of training."""
    source = data.description["source"]
    changed = source.get("test_kwargs") if isinstance(source, dict) else None
    if not changed:
        return ""
    listed = ", ".join(f"{name} = {value}" for name, value in changed.items())
    return f"The test episodes have {listed}, which training and selection never met."
