"""The one `fit`, which the command line and the estimators call. A study's rules call its steps."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

from evoensemble.data.dataset import Dataset
from evoensemble.evaluation.out_of_fold import Unseen
from evoensemble.evaluation.scorecard import Scorecard
from evoensemble.evaluation.thresholds import check_request
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.out_of_fold import predict_out_of_fold
from evoensemble.fit.prepare import prepare
from evoensemble.fit.training import FitConfig, Trained, train
from evoensemble.models.loading import assemble
from evoensemble.models.table import TableModel
from evoensemble.models.thresholds import TUNED
from evoensemble.search.base import Progress


@dataclass(frozen=True)
class FitResult:
    """A finished model, and what it takes to score it. It holds the training rows, which the model does not."""

    model: TableModel
    trained: Trained
    config: FitConfig
    seed: int
    callbacks: Callbacks

    @cached_property
    def out_of_fold(self) -> Unseen:
        """Made when first asked for, since it may cost a second fit."""
        return predict_out_of_fold(self.trained, self.config, self.seed, self.callbacks)

    def scorecard(self, progress: Progress = lambda done, total: None) -> Scorecard:
        """Beside the baselines, whose fits report to `progress`."""
        deadline = self.callbacks.scoring_deadline
        return self.out_of_fold.scorecard(self.model.target, self.config.threshold, deadline, progress)


def fit(dataset: Dataset, config: FitConfig, *, seed: int, callbacks: Callbacks | None = None) -> FitResult:
    """Fit one model to all rows of a data set. The same rows, config and seed give the same model."""
    callbacks = callbacks or Callbacks()
    check_request(config.threshold, dataset.encoding().outputs, config.metric)
    splits = prepare(dataset, seed, validation=config.validation, scale=config.start is None)
    trained = train(splits, config, seed, callbacks)
    team, details = trained.finalized
    model = cast(TableModel, assemble(team.final, team.combiner, splits.description | details))
    result = FitResult(model, trained, config, seed, callbacks)
    if config.threshold is not None:
        is_tuned = config.threshold == TUNED
        model.set_params(threshold=result.out_of_fold.best_threshold() if is_tuned else config.threshold)
    return result
