"""The jackknife of a test score, against scikit-learn's metrics."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.scoring.jackknife import blocks, jackknife
from evoensemble.ensemble.scoring.outcome import TableTester
from evoensemble.members.sklearn.members import Predictions
from evoensemble.metrics.batch import Ensembles
from tests.helpers import make_rows

ROWS = make_rows(90)
PROBABILITIES = np.random.default_rng(0).dirichlet(np.ones(3), (18, 90))
ORACLES = {
    "balanced_accuracy": lambda labels, predicted: metrics.balanced_accuracy_score(labels, predicted.argmax(axis=1)),
    "f1_macro": lambda labels, predicted: metrics.f1_score(labels, predicted.argmax(axis=1), average="macro"),
    "roc_auc": lambda labels, predicted: metrics.roc_auc_score(labels, predicted, multi_class="ovr"),
    "log_loss": metrics.log_loss,
}


@pytest.mark.parametrize("metric", ORACLES)
def test_scores_without_a_block_are_scikit_learns(metric):
    pool = Predictions.of({str(agent): predicted for agent, predicted in enumerate(PROBABILITIES)}, ROWS.row_ids)
    test = TableTester(pool, ROWS, metric, "probabilities")
    kept = blocks(ROWS) != 7
    voted = test.jackknife(Combiner(np.ones(18), "probabilities")).scores[7]
    assert voted == pytest.approx(ORACLES[metric](ROWS.labels[kept], PROBABILITIES.mean(axis=0)[kept]), abs=1e-5)
    alone = [ORACLES[metric](ROWS.labels[kept], predicted[kept]) for predicted in PROBABILITIES]
    assert test.jackknife(np.eye(18)).scores[7] == pytest.approx(np.mean(alone), abs=1e-5)


def test_blocks_keep_groups_whole_and_times_together():
    order = np.random.default_rng(0).permutation(90)
    assert len(set(zip(order // 3, blocks(replace(ROWS, groups=order // 3)), strict=True))) == 30
    assert blocks(replace(ROWS, times=order)).tolist() == (order // 9).tolist()


def test_rows_that_cannot_be_scored_without_a_block_give_no_score():
    model = [Ensembles.of_probabilities(PROBABILITIES[0])]
    assert np.isnan(jackknife(replace(ROWS, groups=np.zeros(90, int)), "accuracy", model).scores).all()
    one_positive = replace(ROWS, labels=(ROWS.row_ids == 0).astype(int))
    assert np.isnan(jackknife(one_positive, "roc_auc", model).scores).sum() == 1
