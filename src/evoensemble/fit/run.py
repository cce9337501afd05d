"""The one `fit`, which the command line and the estimators call. A study's rules call its steps."""

import warnings
from dataclasses import dataclass, replace
from typing import cast

from evoensemble.data.dataset import Dataset
from evoensemble.data.positive_class import named_positive
from evoensemble.data.regimes import foreseeable
from evoensemble.data.rows import Splits
from evoensemble.evaluation.scorecard import Scorecard
from evoensemble.evaluation.thresholds import TUNED, check_request
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.out_of_fold import OutOfFold, predict_from_search, predict_out_of_fold
from evoensemble.fit.prepare import prepare
from evoensemble.fit.scoring import Scoring
from evoensemble.fit.training import FitConfig, Trained, train
from evoensemble.models.loading import assemble
from evoensemble.models.table import TableModel
from evoensemble.search.base import Progress
from evoensemble.tasks.tables.settings import weighs_classes


def _ignore_progress(done: int, total: int) -> None:
    pass


@dataclass
class FitResult:
    """A finished model, and what it takes to score it. It holds the training rows, which the model does not."""

    model: TableModel
    trained: Trained
    config: FitConfig
    seed: int
    callbacks: Callbacks
    _out_of_fold: OutOfFold | None = None

    def out_of_fold(self, progress: Progress | None = None) -> OutOfFold:
        """Made once, when first asked for, since it may cost further fits."""
        if self._out_of_fold is None:
            deadline = self.callbacks.scoring_deadline
            self._out_of_fold = predict_out_of_fold(self.trained, self.config, self.seed, deadline, progress)
        return self._out_of_fold

    def tuned_threshold(self) -> float:
        """The search's own predictions serve where there are enough: a choice needs no unbiased score."""
        return self._scoring(predict_from_search(self.trained, self.seed) or self.out_of_fold()).tuned_threshold()

    def scorecard(self, progress: Progress = _ignore_progress) -> Scorecard:
        """Beside the baselines, whose fits report to `progress`."""
        threshold = self.model.get_params().get("threshold")
        return self._scoring(self.out_of_fold()).scorecard(threshold, self.callbacks.scoring_deadline, progress)

    def _scoring(self, out_of_fold: OutOfFold) -> Scoring:
        return Scoring(out_of_fold, self.trained.selected.pool.description, self.config, self.seed)


def _prepare(dataset: Dataset, config: FitConfig, seed: int) -> Splits:
    """Validation rows that are mostly of a new regime would keep it from every member, and tell little about any."""
    splits = prepare(dataset, seed, validation=config.validation, scale=config.start is None)
    is_foreseeable = foreseeable(splits.train, splits.validation)
    if 2 * is_foreseeable.sum() >= len(is_foreseeable):
        return splits
    warnings.warn("The latest rows are mostly of a new kind, so `validation` holds none out.", stacklevel=1)
    return prepare(dataset, seed, scale=config.start is None)


def fit(dataset: Dataset, config: FitConfig, *, seed: int, callbacks: Callbacks | None = None) -> FitResult:
    """Fit one model to all rows of a data set. The same rows, config and seed give the same model."""
    callbacks = callbacks or Callbacks()
    check_request(config.threshold, dataset.encoding().outputs, config.metric)
    is_weighted = dataset.weights is not None or weighs_classes(config.recipe.settings)
    config.metric.check_applicable(len(dataset.classes), is_weighted)
    splits = _prepare(dataset, config, seed)
    if config.pos_label is not None:
        positive = named_positive(config.pos_label, dataset.classes)
        splits = replace(splits, description=splits.description | {"positive": positive})
    trained = train(splits, config, seed, callbacks)
    ensemble, details = trained.finalized
    model = cast(TableModel, assemble(ensemble.final, ensemble.combiner, splits.description | details))
    result = FitResult(model, trained, config, seed, callbacks)
    if config.threshold is not None:
        model.set_params(threshold=result.tuned_threshold() if config.threshold == TUNED else config.threshold)
    return result
