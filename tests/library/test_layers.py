from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

from evoensemble.layers.backprop import Backprop, measure
from evoensemble.layers.genome import Genome
from evoensemble.layers.members import LayerMembers
from evoensemble.layers.network import Columns, Network
from tests.helpers import LAYERS, evolve, make_rows, outputs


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
    rows, given = make_rows(), LAYERS | {"layer_search": "random"}
    first = evolve("control", rows, **given)
    features = rows.features.copy()
    features[first.held_out] *= -3
    second = evolve("control", replace(rows, features=features), **given)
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


def test_stored_networks_are_the_ones_that_were_judged_on_any_threads():
    evolved = evolve(**LAYERS)
    np.testing.assert_array_equal(
        LayerMembers.from_content(evolved.members.content()).outputs(make_rows().features), outputs(evolved)
    )
    np.testing.assert_array_equal(outputs(evolve(threads=2, **LAYERS)), outputs(evolved))
