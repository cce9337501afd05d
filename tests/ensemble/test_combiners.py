"""`cma`, `qdo`, `knora` and `gate` on tables, and a user's own combiner."""

import pickle
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.neighbors import NearestNeighbors

from evoensemble import Choice, EvolvedEnsembleClassifier, EvolvedEnsembleRegressor
from evoensemble.data.cv import Splitter
from evoensemble.data.rows import Rows
from evoensemble.data.targets import ClassificationTarget, RegressionTarget
from evoensemble.ensemble.algorithms.cma import sparse_weights
from evoensemble.ensemble.algorithms.gate import _loss_and_gradient
from evoensemble.ensemble.algorithms.qdo import _descriptors, _elites
from evoensemble.ensemble.combiners.knora import nearest
from evoensemble.ensemble.combiners.stack import Stack
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.scoring.outcome import TableTester, score_ensemble
from evoensemble.members.sklearn.members import Predictions
from evoensemble.utils.errors import UserError
from tests.helpers import agents_of, make_rows, mutated, run, view


def specialists(numeric=False, count=600):
    """Two agents that each know one side of the first feature, and guess on the other. Half the rows are for a test."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(count, 2)).astype(np.float32)
    labels, guesses = rng.normal(size=(2, count)) if numeric else rng.integers(3, size=(2, count))
    answers = [np.where(side * features[:, 0] > 0, labels, guesses) for side in (1, -1)]
    rows = Rows(
        features,
        labels,
        RegressionTarget(0.0, 1.0) if numeric else ClassificationTarget(("a", "b", "c")),
        np.arange(count),
    )
    named = {str(place): values[:, None] for place, values in enumerate(answers)}
    agents = Predictions.of(named, rows.row_ids) if numeric else agents_of(answers, 3)
    return agents, rows.take(slice(0, None, 2)), rows.take(slice(1, None, 2))


@given(st.integers(0, 99), st.integers(1, 140), st.integers(1, 300), st.integers(1, 80))
def test_neighbours_are_scikit_learns(seed, queries, stored, count):
    rng = np.random.default_rng(seed)
    asked = rng.normal(size=(queries, 5)).astype(np.float32)
    kept = rng.normal(size=(stored, 5)).astype(np.float32)
    expected = NearestNeighbors(n_neighbors=min(count, stored)).fit(kept).kneighbors(asked)[1]
    found = nearest(asked, kept, count)
    np.testing.assert_array_equal(found[:, :stored], expected)
    assert (found[:, stored:] == -1).all()


@pytest.mark.parametrize("group_size", [1, 4])
def test_knora_counts_hits_among_neighbours_and_scores_each_row_without_its_group(group_size):
    members = mutated(6, 3)
    rows = make_rows(60)
    new = make_rows(30, seed=1)
    groups = np.arange(60) // group_size
    said = members.outputs(rows.features).argmax(axis=1)

    def votes(row, decisions, allowed):
        near = allowed[np.argsort(((rows.features[allowed] - row) ** 2).sum(axis=1))[:7]]
        hits = (said[:, near] == rows.labels[near]).sum(axis=1)
        return np.bincount(decisions, hits if hits.any() else None, 3)

    ensemble = run(view(members, rows, splitter=Splitter(rows.labels, groups)), "knora")
    outputs = members.outputs(new.features)
    expected = np.array(
        [votes(*case, np.arange(60)) for case in zip(new.features, outputs.argmax(axis=1).T, strict=True)]
    )
    stored = Combiner.from_content(ensemble.combiner.content())
    found = stored.at(new.features).probabilities(outputs, members.vote)
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-6)
    alone = [votes(rows.features[at], said[:, at], np.flatnonzero(groups != groups[at])).argmax() for at in range(60)]
    assert ensemble.score == pytest.approx((alone == rows.labels).mean())


@pytest.mark.parametrize(("algorithm", "numeric"), list(product(["knora", "gate"], [False, True])))
def test_weights_for_each_row_find_the_specialist(algorithm, numeric):
    agents, rows, test = specialists(numeric)
    metric = "rmse" if numeric else "accuracy"
    selection = view(agents, rows, metric)
    tester = TableTester(agents, test, metric)
    by_row = score_ensemble(run(selection, algorithm), selection, tester)["test_score"]
    fixed = score_ensemble(run(selection, "caruana"), selection, tester)["test_score"]
    if numeric:
        assert by_row < 0.6 * fixed
    else:
        assert by_row > 0.9
        assert fixed < 0.75


@pytest.mark.parametrize("algorithm", ["cma", "qdo", "knora", "gate"])
@pytest.mark.parametrize("heavy", [0, 1])
def test_the_agent_that_is_right_on_heavy_rows_wins(algorithm, heavy):
    rows = replace(make_rows(120), labels=np.arange(120) % 2)
    agents = agents_of([np.zeros(120, int), np.ones(120, int)], 2)
    selection = view(agents, rows, row_weights=np.where(rows.labels == heavy, 50, 1))
    predicted = run(selection, algorithm).combiner.at(rows.features).probabilities(selection.outputs, "share")
    assert (predicted.argmax(axis=1) == heavy).mean() > 0.95


@pytest.mark.parametrize("algorithm", ["knora", "gate"])
def test_memorising_noise_does_not_raise_the_selection_score(algorithm):
    rng = np.random.default_rng(0)
    rows = replace(make_rows(400, 60, 2), labels=rng.integers(2, size=400))
    selection = view(agents_of(rng.integers(2, size=(12, 400)), 2), rows)
    ensemble = run(selection, algorithm)
    assert ensemble.score < 0.56
    assert selection.score_of(ensemble.combiner) > ensemble.score


@pytest.mark.parametrize("vote", ["sum", "mean", "share", "total", "average"])
def test_a_gates_gradient_is_that_of_its_loss(vote):
    rng = np.random.default_rng(0)
    is_numeric = vote in ("total", "average")
    table = view(mutated(3, 1), make_rows(5), "rmse" if is_numeric else "accuracy", row_weights=rng.random(5))
    table.vote = vote
    outputs = rng.random((3, 1 if is_numeric else 3, 5))
    shares = rng.random((3, 5))
    numeric = approx_fprime(shares.ravel(), lambda flat: _loss_and_gradient(table, outputs, flat.reshape(3, 5), 4)[0])
    np.testing.assert_allclose(_loss_and_gradient(table, outputs, shares, 4)[1].ravel(), numeric, atol=1e-4)


@pytest.mark.parametrize("algorithm", ["cma", "qdo"])
@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_weights_are_whole_and_as_good_as_brute_force_finds_for_small_ones(algorithm, metric):
    selection = view(replace(mutated(5, 3), vote="mean"), make_rows(), metric)
    weights = run(selection, algorithm, rounds=100).combiner.weights
    every = selection.scores(np.array(list(product(range(3), repeat=5)))[1:])
    assert not (weights % 1).any()
    assert selection.scores(weights)[0] >= every.max() - 0.02


@pytest.mark.parametrize("algorithm", ["cma", "qdo", "knora", "gate"])
@pytest.mark.parametrize(("members", "rows"), [(1, 20), (2, 3), (3, 1)])
def test_the_smallest_pools_and_selections_work(algorithm, members, rows):
    selection = view(mutated(members, 1), make_rows(rows))
    assert 0 <= selection.score_of(run(selection, algorithm).combiner) <= 1


def test_small_weights_are_dropped_but_never_all():
    assert sparse_weights(np.log([[0.6, 0.392, 0.008]]), 50).tolist() == [[30, 20, 0]]
    assert sparse_weights(np.eye(300)[:1] / 10, 50).sum() == 1


@given(st.integers(0, 99))
def test_the_archive_holds_the_best_ensemble_of_each_cell(seed):
    rng = np.random.default_rng(seed)
    ensembles = rng.integers(1, 3, (70, 6)) * (rng.random((70, 6)) < 0.5)
    similarities = rng.random((2, 6, 6))
    similarities += similarities.transpose(0, 2, 1)
    expected = []
    for weights in ensembles:
        pairs = [similarities[:, a, b] for a, b in combinations(np.flatnonzero(weights), 2)]
        expected.append(np.mean(pairs, axis=0) if pairs else [1, 1])
    np.testing.assert_allclose(_descriptors(ensembles, similarities), expected)

    descriptors = rng.random((70, 2))
    scores = rng.random(70)
    cells = [tuple(cell) for cell in np.maximum(descriptors.argsort(axis=0).argsort(axis=0) - 1, 0) // 10]
    best = {cell: max((at for at in range(70) if cells[at] == cell), key=scores.__getitem__) for cell in cells}
    assert _elites(scores, descriptors, descriptors).tolist() == sorted(best.values(), key=lambda at: -scores[at])


class Median(Combiner):
    """It reads every member, whatever its weight."""

    def votes(self, outputs, vote):
        return np.median(outputs, axis=0), vote, 1.0


class MedianOfProbabilities(Combiner):
    kind = "vote"

    def probabilities(self, outputs, vote):
        return super().probabilities(np.median(outputs, axis=0)[None], vote)


@dataclass(frozen=True, kw_only=True)
class OwnStack(Stack):
    pass


def median(selection, *, by_votes: bool = True):
    weights = np.eye(len(selection))[0]
    return Choice(weights=weights, combiner=(Median if by_votes else MedianOfProbabilities)(weights))


@pytest.mark.parametrize("by_votes", [True, False])
def test_a_users_combiner_is_scored_as_it_is_and_its_result_gives_no_model(by_votes):
    members = mutated(5, 3)
    rows = make_rows(200, seed=1)
    selection = view(members, rows)
    ensemble = run(selection, f"{__name__}:median", by_votes=by_votes)
    outcome = score_ensemble(ensemble, selection, TableTester(members, rows, "accuracy"))
    expected = np.median(members.outputs(rows.features), axis=0).argmax(axis=0)
    np.testing.assert_array_equal(outcome["predictions"], expected)
    assert outcome["test_score"] == pytest.approx((expected == rows.labels).mean())
    assert outcome["selection_score"] == pytest.approx(outcome["test_score"])
    with pytest.raises(UserError, match="Median"):
        Combiner.from_content(outcome["combiner"])


@pytest.mark.parametrize("estimator", [EvolvedEnsembleClassifier, EvolvedEnsembleRegressor])
def test_a_users_combiner_predicts_and_pickles_but_is_not_saved_or_exported(estimator, tmp_path):
    rows = make_rows(100)
    ensembling = {"name": f"{__name__}:median", "calibrate": True}
    model = estimator("classic", population=12, generations=3, ensembling=ensembling, random_state=0)
    model.fit(rows.features, rows.labels)
    assert len(model.members_) == 12
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(rows.features), model.predict(rows.features)
    )
    for write in (model.save, model.to_onnx):
        with pytest.raises(UserError, match="Median"):
            write(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_subclass_of_any_built_in_combiner_is_refused_by_name():
    with pytest.raises(UserError, match="OwnStack"):
        OwnStack(np.ones(1), stack=np.ones((1, 2))).content()
