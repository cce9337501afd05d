import random
from dataclasses import replace
from graphlib import TopologicalSorter

import neat
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from benchmarks.stock import as_stock, configuration
from evoensemble import EvolvedEnsembleClassifier, from_neat
from evoensemble.config.recipes import single_recipe
from evoensemble.members.neat import activations
from evoensemble.members.neat.backward import add_gradient
from evoensemble.members.neat.forward import LANES, new_values
from evoensemble.members.neat.genes import BIAS, GENE, sorted_genes
from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.classification.kind import Classification
from evoensemble.utils.errors import UserError
from tests.helpers import make_rows, mutated

XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])


def stock_outputs(genomes, config, rows):
    networks = [neat.nn.FeedForwardNetwork.create(genome, config) for genome in genomes]
    return np.array([[network.activate(row) for row in rows.tolist()] for network in networks]).transpose(0, 2, 1)


@pytest.mark.parametrize("hidden", ["tanh", "sigmoid", "relu", "gauss", "elu"])
@pytest.mark.parametrize("output", ["identity", "sigmoid"])
def test_forward_pass_equals_neat_pythons(hidden, output):
    members, rows = (
        mutated(rounds=60, hidden_activation=hidden, output_activation=output),
        make_rows(LANES + 7).features,
    )
    assert members.sizes()["mean_hidden_nodes"] > 20
    expected = stock_outputs([as_stock(members, n) for n in range(len(members))], configuration(4, 3), rows)
    np.testing.assert_allclose(members.outputs(rows), expected, rtol=1e-3, atol=2e-4)


@pytest.mark.parametrize("name", activations.NAMES)
def test_each_activation_is_neat_pythons(name):
    function, points = neat.activations.ActivationFunctionSet().get(name), [-20.0, -2.2, -0.3, 0.0, 0.4, 1.7, 20.0]
    ours = [activations.exact(activations.NAMES.index(name), point) for point in points]
    np.testing.assert_allclose(ours, list(map(function, points)), rtol=1e-9, atol=1e-12)


@given(st.integers(0, 10**6), st.integers(1, 40), st.booleans(), st.floats(0, 1))
def test_genomes_stay_acyclic_and_well_formed(seed, rounds, use_bias, reenable_rate):
    members = mutated(5, rounds, seed, use_bias=use_bias, reenable_rate=reenable_rate)
    members.check()
    for genes in map(members.genome, range(len(members))):
        links = list(zip(genes["source"].tolist(), genes["target"].tolist(), strict=True))
        assert len(set(links)) == len(links) and (genes == sorted_genes(genes)).all()
        assert (genes["target"] > 4).all() and np.isfinite(genes["weight"]).all()
        assert (genes["enabled"][genes["source"] == BIAS] == use_bias).all()
        TopologicalSorter({end: [source for source, target in links if target == end] for _, end in links}).prepare()


@given(st.integers(0, 10**6), st.booleans())
def test_distance_is_symmetric_zero_to_itself_and_as_defined(seed, normalise):
    members = replace(mutated(4, 6, seed), coefficients=(1.5, 0.7, 0.5), normalise=normalise)
    distances = members.distances()
    assert (distances == distances.T).all() and not distances.diagonal().any()
    one, other = ({(max(s, t), min(s, t), s > t): w for s, t, w, *_ in members.genome(n).tolist()} for n in (0, 1))
    unmatched, newest_shared = one.keys() ^ other.keys(), min(max(one), max(other))
    counts = sum(1.5 if key > newest_shared else 0.7 for key in unmatched) / (
        max(len(one), len(other)) if normalise else 1
    )
    assert distances[0, 1] == pytest.approx(
        counts + 0.5 * np.mean([abs(one[k] - other[k]) for k in one.keys() & other]), rel=1e-5
    )


@pytest.mark.parametrize("hidden", ["tanh", "sigmoid", "softplus"])
def test_backward_pass_equals_finite_differences(hidden):
    members, rows = mutated(1, 12, hidden_activation=hidden), make_rows(LANES)
    wiring, work = members.wiring, new_values(members.wiring, 3)
    work[0, 0], work[0, 1:5] = 1, rows.features.T
    gradient = np.zeros(len(wiring.weights), np.float32)
    add_gradient(wiring, 0, rows.labels, np.full(LANES, 1 / LANES, np.float32), work, gradient)

    def loss(link, step):
        genes = members.genes.copy()
        genes["weight"][wiring.genes[link]] += step
        logits = NeatMembers(genes, members.starts, members.shape).outputs(rows.features)[0].astype(float)
        return -log_softmax(logits, axis=0)[rows.labels, np.arange(LANES)].mean()

    expected = [(loss(link, 1e-3) - loss(link, -1e-3)) / 2e-3 for link in range(len(gradient))]
    np.testing.assert_allclose(gradient, expected, atol=1e-3)
    assert np.abs(gradient).max() > 0.05


@pytest.mark.parametrize(("field", "value"), [("source", 999), ("target", 2), ("source", -1), ("activation", 99)])
def test_genes_that_would_index_out_of_bounds_are_refused(field, value):
    content = mutated(2, 5).content()
    content["genes"][field][3] = value
    with pytest.raises((ValueError, IndexError)):
        NeatMembers.from_content(content)


def test_a_stored_cycle_is_refused():
    genes = np.array([(0, 2, 0, 1, 0), (0, 3, 0, 1, 0), (2, 3, 1, 1, 0), (3, 2, 1, 1, 0)], GENE)
    content = NeatMembers(genes, np.array([0, 4]), (1, 1)).content()
    with pytest.raises(ValueError, match="cycle"):
        NeatMembers.from_content(content)
    content["genes"]["enabled"][2] = False
    assert len(NeatMembers.from_content(content)) == 1


def evolve_xor(config, generations):
    def evaluate(genomes, config):
        for _, genome in genomes:
            genome.fitness = 4 - ((stock_outputs([genome], config, XOR)[0, 0] - [0, 1, 1, 0]) ** 2).sum()

    state = random.getstate()
    population = neat.Population(config, seed=1)
    population.run(evaluate, generations)
    random.setstate(state)
    return population.population


def test_a_stock_xor_population_gives_the_same_outputs_and_can_be_used():
    config = configuration()
    genomes = evolve_xor(config, 25)
    pool = from_neat(genomes, config)
    expected = stock_outputs(genomes.values(), config, XOR)
    np.testing.assert_allclose(pool.outputs(XOR), expected, atol=1e-4)

    X, y = np.tile(XOR, (5, 1)), np.tile([0, 1, 1, 0], 5)
    assert pool.ensemble(X, y, "best").score(X, y) == ((expected[:, 0] > 0.5) == y[:4]).mean(axis=1).max()
    assert EvolvedEnsembleClassifier("classic", generations=30, start=pool, random_state=0).fit(X, y).score(X, y) == 1


def test_stock_responses_means_and_mixed_activations_convert():
    varied = {"response_init_stdev": 0.5, "aggregation_options": ["sum", "mean"], "aggregation_mutate_rate": 0.3}
    config = configuration(
        activation_options=["tanh", "relu", "sin", "hat"], activation_mutate_rate=0.3, node_add_prob=0.7, **varied
    )
    genomes = evolve_xor(config, 8)
    np.testing.assert_allclose(
        from_neat(genomes, config).outputs(XOR), stock_outputs(genomes.values(), config, XOR), atol=2e-3
    )
    next(iter(genomes.values())).nodes[0].aggregation = "max"
    with pytest.raises(UserError, match="aggregates by 'max'"):
        from_neat(genomes, config)


def single_output(activation, config):
    """A stock genome whose output is the activation of its first input."""
    genome = neat.DefaultGenome(0)
    genome.nodes[0] = node = neat.genes.DefaultNodeGene(0)
    node.bias, node.response, node.activation, node.aggregation = 0.0, 1.0, activation, "sum"
    genome.connections[-1, 0] = link = neat.genes.DefaultConnectionGene((-1, 0), innovation=1)
    link.weight, link.enabled = 1.0, True
    return genome


@pytest.mark.parametrize("activation", neat.activations.ActivationFunctionSet().functions)
def test_a_single_outputs_threshold_suits_the_range_of_its_activation_in_neat_python(activation):
    config, X = configuration(), np.linspace([-3.01, 0], [3, 1], 90)
    genomes = [single_output(name, config) for name in ("sigmoid", "tanh", activation)]
    outputs = stock_outputs(genomes, config, X)[2, 0]

    def second_class(**given):
        return from_neat(genomes, config, **given).members(2).outputs(X)[2].argmax(axis=0)

    np.testing.assert_array_equal(second_class(threshold=0.3), outputs > 0.3)
    if outputs.min() >= 0 and outputs.max() <= 1:
        np.testing.assert_array_equal(second_class(), outputs > 0.5)
    elif (outputs <= 0).mean() > 0.25:
        np.testing.assert_array_equal(second_class(), outputs > 0)
    else:
        with pytest.raises(UserError, match=f"{activation}.*threshold="):
            second_class()


def test_a_stock_configurations_deletions_activations_and_sparse_start_are_taken(tmp_path):
    (tmp_path / "a.cfg").write_text(
        "[NEAT]\npop_size = 9\n[DefaultGenome]\nconn_delete_prob = 0.4\nnode_delete_prob = 0.1\n"
        "initial_connection = partial_direct 0.5\nactivation_default = random\nactivation_mutate_rate = 0.2\n"
        "activation_options = sin cube relu\n"
    )
    with pytest.warns(UserWarning, match=r"not used: activation_options = cube\.$"):
        given = {"neat_config": str(tmp_path / "a.cfg")}
        found = single_recipe(Classification(), "classic", "control", None, "accuracy", given).settings
    assert (found.delete_connection_rate, found.delete_node_rate, found.initial_connections) == (0.4, 0.1, 0.5)
    assert (found.output_activation, found.activation_mutation_rate) == ("random", 0.2)
    assert found.activation_options == ["sin", "relu"]


def test_a_stock_configuration_is_mapped_and_the_rest_is_named(samples):
    with pytest.warns(UserWarning, match="bias_mutate_rate") as caught:
        settings = single_recipe(
            Classification(), "classic", None, None, "accuracy", {"neat_config": str(samples / "xor.cfg"), "elitism": 3}
        ).settings
    assert (settings.population, settings.add_connection_rate, settings.hidden_activation) == (150, 0.5, "sigmoid")
    assert (settings.stagnation, settings.elitism, settings.mutated_weight_fraction) == (20, 3, pytest.approx(0.9))
    assert "pop_size" not in str(caught[0].message) and "fitness_threshold" in str(caught[0].message)
