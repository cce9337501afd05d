"""The main table: every variant's scores on one data set."""

import numpy as np
import pandas as pd

from evoensemble.analysis.comparisons import mean_score
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.tables.paired import conclusions_on_methods
from evoensemble.analysis.wording import (
    Names,
    about_intervals,
    about_test_environment,
    count_text,
    file_name,
    interval_text,
    mean_and_sd_text,
    score_text,
    which_is_better,
)
from evoensemble.data.targets import target_of
from evoensemble.ensemble.stored_votes import StoredVotes
from evoensemble.metrics.base import direction, metric_named
from evoensemble.reporting.table import Table
from evoensemble.reporting.text import sentences
from evoensemble.storage.formats import OUTCOME

OPTIMISTIC = "Best size on test (optimistic)"


def scores_table(data: DataSetResults, names: Names) -> Table:
    published = {
        (entry.config, entry.method): entry.scores for entry in data.study.show.published if entry.data == data.label
    }
    further = FurtherMetrics(data)
    rows = []
    for variant in data.variants:
        trials = data.trials(variant)
        mean = mean_score(data, variant)
        rows.append(
            {
                **names.cells(variant, data.variants),
                "Trials": str(len(trials)),
                "Median size": "" if variant.is_baseline else f"{trials['size'].median():g}",
                "Steps": count_text(trials["steps"].mean()),
                f"Test {data.metric.label}": score_text(data, mean.mean),
                "SD": score_text(data, trials["test_score"].std()),
                "95% interval": interval_text(data, mean),
                **further.cells(variant),
                "Worst tenth": score_text(data, trials["worst_tenth"].mean()),
                OPTIMISTIC: score_text(data, trials["test_score_best_size"].mean()),
                "Published": score_text(data, published.get(variant.pool, {}).get(variant.algorithm, np.nan)),
            }
        )

    parts = [
        f"The test score is the mean over seeds, on {data.task.cases} that chose nothing; {which_is_better(data)}.",
        about_test_environment(data),
        further.caption(),
    ]
    if any(row["Steps"] for row in rows):
        parts.append(
            "Steps are those of training, and the worst tenth is the mean reward of a seed's worst test episodes."
        )
    if any(row[OPTIMISTIC] for row in rows):
        parts.append(
            "The optimistic score lets the test pick the size, and is given only for comparison with published figures."
        )
    return Table.from_records(
        names.on("Scores", data),
        rows,
        name=file_name("scores", data),
        caption=sentences(*parts, about_intervals(data)),
        conclusions=conclusions_on_methods(data, names),
    )


class FurtherMetrics:
    """Those of `show.metrics` that fit a data set, from the test predictions that each outcome stores."""

    def __init__(self, data: DataSetResults) -> None:
        self._data = data
        asked = {name: metric_named(name) for name in data.study.show.metrics if name != data.description["metric"]}
        self._metrics = {name: metric for name, metric in asked.items() if metric.task == data.metric.task}
        self._scores = {variant: self._rescore(variant) for variant in data.variants} if self._metrics else {}
        self._formats = {
            name: metric.number_format(pd.concat(self._scores.values())[name].median())
            for name, metric in self._metrics.items()
        }

    def _rescore(self, variant: Variant) -> pd.DataFrame:
        """(seeds, metrics), without the seeds whose outcome holds no single ensemble's votes."""
        rows = []
        for seed in self._data.trials(variant).index:
            outcome = OUTCOME.load(self._data.trial_files(variant, seed).outcome(variant.algorithm))
            if "test_votes" in outcome:
                votes = StoredVotes(**outcome["test_votes"])
                spread = target_of(outcome["target"]).spread
                rows.append([direction(name, spread) * votes.score(outcome["labels"], name) for name in self._metrics])
        return pd.DataFrame(rows, columns=list(self._metrics), dtype=float)

    def cells(self, variant: Variant) -> dict[str, str]:
        return {
            f"Test {metric.label}": mean_and_sd_text(self._data, self._scores[variant][name], self._formats[name])
            for name, metric in self._metrics.items()
        }

    def caption(self) -> str:
        if not self._metrics:
            return ""
        caption = "Further metrics are of the same predictions, as a mean ± a standard deviation, and chose nothing"
        losses = [metric.label for metric in self._metrics.values() if metric.sign < 0]
        caption += f"; lower is better for {' and '.join(losses)}." if losses else "."
        if any(scores.empty for scores in self._scores.values()):
            caption += " They are blank where no one team's predictions are stored."
        return caption
