from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax

from evoensemble.members.base import pack, unpack
from evoensemble.members.mlp.backprop import Backprop, measure
from evoensemble.members.mlp.genome import Genome
from evoensemble.members.mlp.network import Columns, Network
from tests.helpers import FOLDED, LAYERS, evolve, make_rows, outputs


@pytest.mark.parametrize(
    ("encoding", "activation"), [("plain", "relu"), ("pieces", "relu"), ("periodic", "smooth"), ("sine", "smooth")]
)
def test_backpropagation_equals_finite_differences(encoding, activation):
    """A difference across ReLU's kink is no derivative, so the steep sine layer gets the smooth activation."""
    rows, rng = make_rows(40), np.random.default_rng(0)
    network = Network.new(
        Genome(width=6, encoding=encoding, activation=activation, dropout=0.0), Columns.of(rows.features), 3, rng
    )
    network.parameters[:] += rng.normal(0, 0.05, len(network.parameters))
    backprop = Backprop.of(network, rows.labels, 40, False, rng)
    measure(backprop, rows.features, rows.labels, np.arange(40), np.zeros(40, np.float32), 0)

    def loss(place, step):
        logits = replace(
            network, parameters=network.parameters + np.float32(step) * (np.arange(len(network.parameters)) == place)
        ).outputs(rows.features)
        return -log_softmax(logits.astype(float), axis=0)[rows.labels, np.arange(40)].mean()

    places = rng.choice(len(network.parameters), 60, replace=False)
    np.testing.assert_allclose(
        backprop.gradient[places], [(loss(place, 5e-4) - loss(place, -5e-4)) / 1e-3 for place in places], atol=2e-3
    )
    assert np.abs(backprop.gradient[places]).max() > 0.02


def test_the_gradient_never_sees_the_rows_that_give_fitness():
    rows, fixed = make_rows(), LAYERS | {"layer_search": "random"}
    first = evolve("control", rows, **fixed)
    features = rows.features.copy()
    features[first.held_out] *= -3
    second = evolve("control", replace(rows, features=features), **fixed)
    np.testing.assert_array_equal(outputs(first), outputs(second))
    assert first.history["best_fitness"] != second.history["best_fitness"]


def test_children_inherit_weights_and_the_controls_keep_their_genomes():
    def mean_fitness(rate):
        return evolve(
            "control",
            **LAYERS | {"inheritance_rate": rate, "max_epochs": 1, "generations": 5, "survival_fraction": 0.25},
        ).history["mean_fitness"][-1]

    assert mean_fitness(1.0) > mean_fitness(0.0)
    for search, distinct in [("plain", 1), ("random", 4)]:
        snapshots = evolve("control", layer_search=search, **LAYERS).snapshots.values()
        assert len({network.genome for members in snapshots for network in members.networks}) == distinct


@pytest.mark.parametrize("kind", [LAYERS, FOLDED])
def test_stored_networks_are_the_ones_that_were_judged_on_any_threads(kind):
    evolved = evolve(**kind)
    np.testing.assert_array_equal(unpack(pack(evolved.members)).outputs(make_rows().features), outputs(evolved))
    np.testing.assert_array_equal(outputs(evolve(threads=2, **kind)), outputs(evolved))


def test_cross_validated_fitness_cannot_be_earned_by_memorising():
    rows = replace(make_rows(100, features=30, classes=2), labels=np.arange(100) % 2, numbers=np.arange(100)[::-1] * 3)
    evolved = evolve("control", rows, **FOLDED | {"max_epochs": 30, "own_metric": "accuracy"})

    def accuracy(numbers):
        return (evolved.members.outputs(rows.features, numbers).argmax(axis=1) == rows.labels).mean(axis=1)

    assert evolved.held_out.tolist() == list(range(100))
    assert accuracy(rows.numbers).max() == pytest.approx(evolved.history["best_fitness"][-1])
    assert accuracy(rows.numbers).max() < 0.7 and accuracy(None).max() > 0.95


def test_a_new_row_gets_the_mean_probabilities_of_the_folds_and_so_does_every_row_after_a_refit():
    rows, members = make_rows(), evolve(**FOLDED).members
    refitted = members.refitted(rows, np.random.default_rng(0))
    for own, numbers in [(members, rows.numbers + len(rows)), (refitted, rows.numbers)]:
        expected = np.mean([softmax(fold.outputs(rows.features), axis=1) for fold in own.folds], axis=0)
        np.testing.assert_allclose(np.exp(own.outputs(rows.features, numbers)), expected, atol=1e-5)
    np.testing.assert_allclose(np.exp(members.outputs(rows.features, rows.numbers)).sum(axis=1), 1, atol=1e-5)
    assert not np.allclose(refitted.outputs(rows.features), members.outputs(rows.features))


def test_rows_in_time_are_not_cross_validated():
    evolved = evolve(rows=replace(make_rows(), times=np.arange(150)), **FOLDED)
    assert evolved.held_out.tolist() == list(range(120, 150))


@given(st.lists(st.integers(0, 6), min_size=2, max_size=60), st.integers(2, 10), st.booleans())
def test_folds_share_out_each_class_or_keep_each_group_whole(kinds, count, grouped):
    kinds = np.array(kinds)
    assume(not grouped or np.ptp(kinds))
    rows = replace(make_rows(len(kinds)), labels=kinds, groups=kinds if grouped else None)
    folds = [fold.test for fold in rows.splitter.folds(count, np.random.default_rng(0))]
    held = np.array([np.bincount(kinds[fold], minlength=7) for fold in folds])
    assert sorted(np.concatenate(folds)) == list(range(len(kinds))) and 2 <= len(folds) <= count
    assert (np.count_nonzero(held, axis=0) if grouped else np.ptp(held, axis=0)).max() <= 1


@pytest.mark.parametrize("classes", [1, 2, 5])
def test_a_rows_outputs_do_not_depend_on_its_batch(classes):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1100, 35)).astype(np.float32)
    network = Network.new(Genome(width=64, depth=2), Columns.of(features), classes, rng)
    outputs = network.outputs(features)
    for count in (1, 7, 1100):
        rows = rng.permutation(len(features))[:count]
        np.testing.assert_array_equal(network.outputs(features[rows]), outputs[:, rows])
