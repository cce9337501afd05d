"""The main table: every variant's scores on one data set."""

from functools import cached_property

import numpy as np
import pandas as pd

from evoensemble.analysis.comparisons import mean_score
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.tables.paired import conclusions_on_methods
from evoensemble.analysis.wording import (
    INTERVAL,
    Names,
    about_intervals,
    about_test_environment,
    count_text,
    file_name,
    interval_text,
    mean_and_sd_text,
    number_text,
    score_text,
    which_is_better,
)
from evoensemble.data.targets import target_of
from evoensemble.ensemble.scoring.rescoring import StoredVotes
from evoensemble.metrics.base import Metric
from evoensemble.reporting.table import Table
from evoensemble.reporting.text import sentences
from evoensemble.storage.formats import OUTCOME
from evoensemble.storage.layout import TrialFiles
from evoensemble.storage.records import Content
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import read_json

OPTIMISTIC = "Best size on test (optimistic)"


def scores_table(data: DataSetResults, names: Names) -> Table:
    """A row for each variant. The columns that do not apply to the task are blank, and so left out."""
    further = FurtherMetrics(data)
    rows = []
    for variant in data.variants:
        trials = data.trials(variant)
        mean = mean_score(data, variant)
        rows.append(
            {
                **names.cells(variant, data.variants),
                "Trials": number_text(len(trials), "d"),
                "Median size": "" if variant.is_baseline else number_text(trials["size"].median(), "g"),
                "Steps": count_text(trials["steps"].mean()),
                f"Test {data.metric.label}": score_text(data, mean.mean),
                "SD": score_text(data, trials["test_score"].std()),
                INTERVAL: interval_text(data, mean),
                **further.cells(variant),
                "Worst tenth": score_text(data, trials["worst_tenth"].mean()),
                OPTIMISTIC: score_text(data, trials["test_score_best_size"].mean()),
                "Published": score_text(data, data.published_score(variant)),
            }
        )

    return Table.from_records(
        names.on("Scores", data),
        rows,
        name=file_name("scores", data),
        caption=_caption(data, rows, further),
        conclusions=conclusions_on_methods(data, names),
    )


def _caption(data: DataSetResults, rows: list[dict[str, str]], further: "FurtherMetrics") -> str:
    parts = [
        f"The test score is the mean over seeds, on {data.task.cases} that were used for neither training nor "
        f"selection; {which_is_better(data)}. SD is its standard deviation over seeds.",
        about_test_environment(data),
        further.caption(),
    ]
    if any(row["Steps"] for row in rows):
        parts.append(
            "Steps are those of training, and the worst tenth is the mean reward of a seed's worst test episodes."
        )
    if any(row[OPTIMISTIC] for row in rows):
        parts.append(
            "The optimistic score is that of the ensemble size that tests best. It is only for comparison with "
            "published figures."
        )
    parts.append(about_intervals(data))
    if len(data.headlines) > 1:
        parts.append(
            "Differences are paired by seed, with confidence intervals in brackets. Verdicts have Holm's correction."
        )
    return sentences(*parts)


class FurtherMetrics:
    """The metrics in `show.metrics` that fit a data set, computed from the stored test predictions."""

    def __init__(self, data: DataSetResults) -> None:
        self._data = data
        asked = data.study.show.metrics_for(data.task.name)
        self._metrics = {metric.name: metric for metric in asked if metric.name != data.metric.name}
        self._values = {variant: self._rescore(variant) for variant in data.variants} if self._metrics else {}

    def _rescore(self, variant: Variant) -> pd.DataFrame:
        """(seeds, metrics), without the seeds whose outcome holds no single ensemble's votes."""
        rows = []
        for seed in self._data.trials(variant).index:
            files = self._data.trial_files(variant, seed)
            outcome = OUTCOME.load(files.outcome(variant.algorithm))
            if "test_votes" in outcome:
                rows.append([_stored_value(metric, outcome, files) for metric in self._metrics.values()])
        return pd.DataFrame(rows, columns=list(self._metrics), dtype=float)

    def cells(self, variant: Variant) -> dict[str, str]:
        """By heading. A table leaves out a column that is blank throughout."""
        labels = [metric.label for metric in (self._data.metric, *self._metrics.values())]
        cells: dict[str, str] = {}
        for name, metric in self._metrics.items():
            heading = metric.label if labels.count(metric.label) == 1 else name
            cells[f"Test {heading}"] = mean_and_sd_text(self._data, self._values[variant][name], self._formats[name])
        return cells

    @cached_property
    def _formats(self) -> dict[str, str]:
        values = pd.concat(self._values.values())
        return {name: metric.number_format(values[name].median()) for name, metric in self._metrics.items()}

    def caption(self) -> str:
        if not self._metrics:
            return ""
        caption = "Further metrics are of the same predictions, as a mean ± SD, and were not used for selection"
        losses = [metric.label for metric in self._metrics.values() if metric.sign < 0]
        caption += f"; lower is better for {' and '.join(losses)}." if losses else "."
        if any(values.empty for values in self._values.values()):
            caption += " They are blank where no single ensemble's predictions are stored."
        return caption


def _stored_value(metric: Metric, outcome: Content, files: TrialFiles) -> float:
    """NaN if the metric suits only others of the study's data sets, as `f1` suits only those with two classes."""
    target = target_of(outcome["target"])
    votes = StoredVotes(**outcome["test_votes"])
    if not metric.is_built_in:
        description = read_json(files.split.description)
        try:
            metric.check_applicable(len(description.get("classes", ())), is_weighted=votes.row_weights is not None)
        except UserError:
            return np.nan
        metric = metric.for_target(target, description.get("positive", 1))
    return metric.direction(target.spread) * votes.score(outcome["labels"], metric)
