"""From a fit's out-of-fold predictions to its tuned threshold and its scorecard.

Class weights steer the threshold and the baselines' fits, as they steer the fit. They weigh no score, so that a figure
such as precision is the one that new rows will give.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evoensemble.data.class_weights import with_balanced_classes, with_class_weights
from evoensemble.data.rows import Rows
from evoensemble.evaluation.baselines import about_baselines, baseline_outputs
from evoensemble.evaluation.predictions import Predictions
from evoensemble.evaluation.scorecard import Scorecard
from evoensemble.evaluation.thresholds import TUNED, best_threshold, cross_fitted_decisions, decisions
from evoensemble.fit.out_of_fold import FOLDS, OutOfFold
from evoensemble.fit.training import FitConfig
from evoensemble.search.base import Progress
from evoensemble.storage.records import Description
from evoensemble.utils.seeds import stream


@dataclass(frozen=True)
class Scoring:
    out_of_fold: OutOfFold
    description: Description
    """The pool's, which has the target's name, the positive class and the class weights."""
    config: FitConfig
    seed: int

    def tuned_threshold(self) -> float:
        """The one that is best for the metric on all of the predictions."""
        return best_threshold(self._for_tuning(self._predictions), self.config.metric)

    def scorecard(self, threshold: float | None, deadline: float, progress: Progress) -> Scorecard:
        """Beside the baselines, on the same rows. `threshold` is the one that the model ended up with."""
        folds = self.out_of_fold.folds
        rows = self.out_of_fold.rows
        ours = self._decided(self._predictions.outputs)
        card = Scorecard.of(self.description["target"], ours, list(self._notes()), threshold=threshold)
        found = baseline_outputs(
            rows,
            folds,
            class_weighted=self._class_weighted(rows),
            seed=self.seed,
            deadline=deadline,
            progress=progress,
        )
        baselines = {name: self._decided(outputs) for name, outputs in found}
        if not baselines or self.config.metric.name not in card.metrics.index:
            return card
        note = about_baselines(folds)
        if threshold is not None:
            note += " Each gets its threshold as evoensemble does."
        return card.beside(ours, baselines, self.config.metric, note)

    @cached_property
    def _tested(self) -> Rows:
        return self.out_of_fold.tested

    @cached_property
    def _predictions(self) -> Predictions:
        rows = self._tested
        return Predictions(
            target=rows.target,
            labels=rows.labels,
            outputs=rows.target.floored(self.out_of_fold.outputs),
            weights=rows.weights,
            groups=rows.groups,
            folds=self.out_of_fold.model_numbers,
            positive=self.description.get("positive", 1),
            chosen=self.config.metric,
        )

    def _class_weighted(self, rows: Rows) -> Rows:
        class_weight = self.description.get("class_weight")
        return with_balanced_classes(rows) if class_weight == "balanced" else with_class_weights(rows, class_weight)

    def _for_tuning(self, predictions: Predictions) -> Predictions:
        # A balanced metric evens the classes out by itself, and its value needs their true counts.
        if self.description.get("class_weight") == "balanced" and self.config.metric.is_balanced:
            return predictions
        return replace(predictions, weights=self._class_weighted(self._tested).weights)

    def _decided(self, outputs: np.ndarray) -> Predictions:
        """Any model's `outputs` for the tested rows, under the threshold that the user asked for."""
        predictions = replace(self._predictions, outputs=outputs)
        threshold = self.config.threshold
        if threshold is None:
            return predictions
        if threshold != TUNED:
            return replace(predictions, decided=decisions(outputs, float(threshold), predictions.positive))
        parts = self._tested.splitter.partition(FOLDS, stream(self.seed, "threshold"))
        decided = cross_fitted_decisions(self._for_tuning(predictions), self.config.metric, parts)
        return replace(predictions, decided=decided)

    def _notes(self) -> Iterator[str]:
        yield self.out_of_fold.method
        metric = self.config.metric
        if self.config.threshold == TUNED:
            yield f"The threshold is tuned for {metric.label}, but here each row got one that was tuned without it."
        if metric.is_balanced:
            yield f"Under {metric.label}, probabilities lean towards the rarer classes by design."
        elif "class_weight" in self.description:
            yield "Class weights tilt the probabilities by design. They weigh none of these figures."
