"""Layered networks: their gradient and outputs, and how their search keeps fitness apart from training."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax

from evoensemble.members.base import pack, unpack
from evoensemble.members.mlp.backprop import TrainingState, fill_gradient
from evoensemble.members.mlp.genome import Genome
from evoensemble.members.mlp.network import ColumnProfile, Network
from tests.helpers import FOLDED, LAYERS, evolve, make_rows, outputs


@pytest.mark.parametrize(
    ("encoding", "activation"), [("plain", "relu"), ("pieces", "relu"), ("periodic", "smooth"), ("sine", "smooth")]
)
def test_backpropagation_equals_finite_differences(encoding, activation):
    """A difference across ReLU's kink is no derivative, so the steep sine layer gets the smooth activation."""
    rng = np.random.default_rng(0)
    rows = make_rows(40)
    batch = np.arange(len(rows))
    genome = Genome(width=6, encoding=encoding, activation=activation, dropout=0.0)
    network = Network.new(genome, ColumnProfile.of(rows.features), outputs=3, rng=rng)
    network.parameters[:] += rng.normal(0, 0.05, len(network.parameters))

    state = TrainingState.of(network, rows.labels, batch_size=len(batch), balanced=False, is_absolute=False, rng=rng)
    fill_gradient(state, rows.features, rows.labels, batch, mixup_shares=np.zeros(len(batch), np.float32), salt=0)

    def loss(position, step):
        parameters = network.parameters.copy()
        parameters[position] += step
        logits = replace(network, parameters=parameters).outputs(rows.features)
        return -log_softmax(logits.astype(float), axis=0)[rows.labels, batch].mean()

    step = 5e-4
    positions = rng.choice(len(network.parameters), 60, replace=False)
    expected = [(loss(position, step) - loss(position, -step)) / (2 * step) for position in positions]
    np.testing.assert_allclose(state.gradient[positions], expected, atol=2e-3)
    assert np.abs(state.gradient[positions]).max() > 0.02


@pytest.mark.parametrize("classes", [1, 2, 5])
def test_a_rows_outputs_do_not_depend_on_its_batch(classes):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1100, 35)).astype(np.float32)
    network = Network.new(Genome(width=64, depth=2), ColumnProfile.of(features), classes, rng)
    all_outputs = network.outputs(features)
    for count in (1, 7, 1100):
        rows = rng.permutation(len(features))[:count]
        np.testing.assert_array_equal(network.outputs(features[rows]), all_outputs[:, rows])


def test_the_gradient_never_sees_the_rows_that_give_fitness():
    rows = make_rows()
    without_selection = LAYERS | {"layer_search": "random"}
    first = evolve("control", rows, **without_selection)

    features = rows.features.copy()
    features[first.held_out] *= -3
    second = evolve("control", replace(rows, features=features), **without_selection)

    np.testing.assert_array_equal(outputs(first), outputs(second))
    assert first.history["best_fitness"] != second.history["best_fitness"]


def test_children_that_inherit_weights_are_fitter():
    def mean_fitness(inheritance_rate):
        settings = LAYERS | {"max_epochs": 1, "generations": 5, "survival_fraction": 0.25}
        return evolve("control", inheritance_rate=inheritance_rate, **settings).history["mean_fitness"][-1]

    assert mean_fitness(1.0) > mean_fitness(0.0)


@pytest.mark.parametrize(("search", "distinct_genomes"), [("plain", 1), ("random", 4)])
def test_the_controls_keep_their_genomes(search, distinct_genomes):
    snapshots = evolve("control", layer_search=search, **LAYERS).snapshots.values()
    genomes = {network.genome for members in snapshots for network in members.networks}
    assert len(genomes) == distinct_genomes


@pytest.mark.parametrize("settings", [LAYERS, FOLDED])
def test_stored_networks_are_the_ones_that_were_evaluated_on_any_threads(settings):
    evolved = evolve(**settings)
    stored = unpack(pack(evolved.members))
    np.testing.assert_array_equal(stored.outputs(make_rows().features), outputs(evolved))
    np.testing.assert_array_equal(outputs(evolve(threads=2, **settings)), outputs(evolved))


def test_cross_validated_fitness_cannot_be_earned_by_memorising():
    ids = np.arange(100)[::-1] * 3
    noise = replace(make_rows(100, features=30, classes=2), labels=np.arange(100) % 2, row_ids=ids)
    settings = FOLDED | {"max_epochs": 30, "own_metric": "accuracy"}
    evolved = evolve("control", noise, **settings)

    def best_accuracy(row_ids):
        predicted = evolved.members.outputs(noise.features, row_ids).argmax(axis=1)
        return (predicted == noise.labels).mean(axis=1).max()

    assert evolved.held_out.tolist() == list(range(100))
    assert best_accuracy(ids) == pytest.approx(evolved.history["best_fitness"][-1])
    assert best_accuracy(ids) < 0.7
    assert best_accuracy(None) > 0.95


def test_a_new_row_gets_the_mean_probabilities_of_the_folds_and_so_does_every_row_after_a_refit():
    rows = make_rows()
    members = evolve(**FOLDED).members
    refitted = members.refitted(rows, np.random.default_rng(0))
    new_ids = rows.row_ids + len(rows)

    for folded, ids in [(members, new_ids), (refitted, rows.row_ids)]:
        expected = np.mean([softmax(fold.outputs(rows.features), axis=1) for fold in folded.folds], axis=0)
        np.testing.assert_allclose(np.exp(folded.outputs(rows.features, ids)), expected, atol=1e-5)
    out_of_fold = np.exp(members.outputs(rows.features, rows.row_ids))
    np.testing.assert_allclose(out_of_fold.sum(axis=1), 1, atol=1e-5)
    assert not np.allclose(refitted.outputs(rows.features), members.outputs(rows.features))


def test_rows_in_time_are_not_cross_validated():
    evolved = evolve(rows=replace(make_rows(), times=np.arange(150)), **FOLDED)
    assert evolved.held_out.tolist() == list(range(120, 150))


@given(st.lists(st.integers(0, 6), min_size=2, max_size=60), st.integers(2, 10), st.booleans())
def test_folds_share_out_each_class_or_keep_each_group_whole(labels, count, grouped):
    labels = np.array(labels)
    assume(not grouped or np.ptp(labels))
    rows = replace(make_rows(len(labels)), labels=labels, groups=labels if grouped else None)
    folds = [fold.test for fold in rows.splitter.folds(count, np.random.default_rng(0))]

    assert sorted(np.concatenate(folds)) == list(range(len(labels)))
    assert 2 <= len(folds) <= count
    label_counts = np.array([np.bincount(labels[fold], minlength=7) for fold in folds])
    if grouped:
        assert np.count_nonzero(label_counts, axis=0).max() <= 1
    else:
        assert np.ptp(label_counts, axis=0).max() <= 1
