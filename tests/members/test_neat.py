"""NEAT networks, against neat-python and against their definitions."""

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
from evoensemble.members.neat.backward import VALUES, WORK_PARTS, add_gradient, load_rows
from evoensemble.members.neat.forward import LANES, new_values
from evoensemble.members.neat.genes import BIAS, GENE, sorted_genes
from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.tables.kinds import Classification
from evoensemble.utils.errors import UserError
from tests.helpers import make_rows, mutated

XOR_INPUTS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
XOR_LABELS = np.array([0, 1, 1, 0])


def stock_outputs(genomes, config, rows):
    """(genomes, outputs, rows), by neat-python."""
    networks = [neat.nn.FeedForwardNetwork.create(genome, config) for genome in genomes]
    return np.array([[network.activate(row) for row in rows.tolist()] for network in networks]).transpose(0, 2, 1)


@pytest.mark.parametrize("hidden", ["tanh", "sigmoid", "relu", "gauss", "elu"])
@pytest.mark.parametrize("output", ["identity", "sigmoid"])
def test_forward_pass_equals_neat_pythons(hidden, output):
    members = mutated(rounds=60, hidden_activation=hidden, output_activation=output)
    assert members.sizes()["mean_hidden_nodes"] > 20
    features = make_rows(LANES + 7).features
    genomes = [as_stock(members, position) for position in range(len(members))]
    expected = stock_outputs(genomes, configuration(*members.shape), features)
    np.testing.assert_allclose(members.outputs(features), expected, rtol=1e-3, atol=2e-4)


@pytest.mark.parametrize("name", activations.NAMES)
def test_each_activation_is_neat_pythons(name):
    stock_function = neat.activations.ActivationFunctionSet().get(name)
    points = [-20.0, -2.2, -0.3, 0.0, 0.4, 1.7, 20.0]
    ours = [activations.exact(activations.NAMES.index(name), point) for point in points]
    np.testing.assert_allclose(ours, [stock_function(point) for point in points], rtol=1e-9, atol=1e-12)


@given(st.integers(0, 10**6), st.integers(1, 40), st.booleans(), st.floats(0, 1))
def test_genomes_stay_acyclic_and_well_formed(seed, rounds, use_bias, reenable_rate):
    members = mutated(count=5, rounds=rounds, seed=seed, use_bias=use_bias, reenable_rate=reenable_rate)
    members.check()
    inputs, _ = members.shape
    for position in range(len(members)):
        genes = members.genome(position)
        links = list(zip(genes["source"].tolist(), genes["target"].tolist(), strict=True))
        assert len(set(links)) == len(links)
        assert (genes == sorted_genes(genes)).all()
        assert (genes["target"] > inputs).all()
        assert np.isfinite(genes["weight"]).all()
        assert (genes["enabled"][genes["source"] == BIAS] == use_bias).all()

        graph = TopologicalSorter()
        for source, target in links:
            graph.add(target, source)
        graph.prepare()  # which raises on a cycle


def weights_by_innovation(genome):
    return {
        (max(source, target), min(source, target), source > target): weight
        for source, target, weight, *_ in genome.tolist()
    }


@given(st.integers(0, 10**6), st.booleans())
def test_distance_is_symmetric_zero_to_itself_and_as_defined(seed, normalise):
    members = replace(mutated(count=4, rounds=6, seed=seed), coefficients=(1.5, 0.7, 0.5), normalise=normalise)
    distances = members.distances()
    assert (distances == distances.T).all()
    assert not distances.diagonal().any()

    one = weights_by_innovation(members.genome(0))
    other = weights_by_innovation(members.genome(1))
    unmatched = one.keys() ^ other.keys()
    excess = sum(key > min(max(one), max(other)) for key in unmatched)
    disjoint = len(unmatched) - excess
    size = max(len(one), len(other)) if normalise else 1
    weight_difference = np.mean([abs(one[key] - other[key]) for key in one.keys() & other.keys()])
    expected = (1.5 * excess + 0.7 * disjoint) / size + 0.5 * weight_difference
    assert distances[0, 1] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("hidden", ["tanh", "sigmoid", "softplus"])
def test_backward_pass_equals_finite_differences(hidden):
    members = mutated(count=1, rounds=12, hidden_activation=hidden)
    rows = make_rows(LANES)
    wiring = members.wiring
    work = new_values(wiring, WORK_PARTS)
    load_rows(rows.features, np.arange(LANES), work[VALUES])
    gradient = np.zeros(len(wiring.weights), np.float32)
    add_gradient(wiring, 0, rows.labels, np.full(LANES, 1 / LANES, np.float32), work, gradient)

    def loss(link, step):
        genes = members.genes.copy()
        genes["weight"][wiring.genes[link]] += step
        logits = replace(members, genes=genes).outputs(rows.features)[0].astype(float)
        return -log_softmax(logits, axis=0)[rows.labels, np.arange(LANES)].mean()

    step = 1e-3
    expected = [(loss(link, step) - loss(link, -step)) / (2 * step) for link in range(len(gradient))]
    np.testing.assert_allclose(gradient, expected, atol=1e-3)
    assert np.abs(gradient).max() > 0.05


@pytest.mark.parametrize(("field", "value"), [("source", 999), ("target", 2), ("source", -1), ("activation", 99)])
def test_genes_that_would_index_out_of_bounds_are_refused(field, value):
    content = mutated(count=2, rounds=5).content()
    content["genes"][field][3] = value
    with pytest.raises((ValueError, IndexError)):
        NeatMembers.from_content(content)


def test_a_stored_cycle_is_refused():
    output = 2
    hidden = 3
    links = [(BIAS, output), (BIAS, hidden), (output, hidden), (hidden, output)]
    genes = np.array([(source, target, 1.0, True, activations.IDENTITY) for source, target in links], GENE)
    content = NeatMembers(genes, starts=np.array([0, len(genes)]), shape=(1, 1)).content()
    with pytest.raises(ValueError, match="cycle"):
        NeatMembers.from_content(content)

    content["genes"]["enabled"][links.index((output, hidden))] = False
    assert len(NeatMembers.from_content(content)) == 1


def evolve_xor(config, generations):
    """A population that neat-python has evolved."""

    def evaluate(genomes, config):
        for _, genome in genomes:
            errors = stock_outputs([genome], config, XOR_INPUTS)[0, 0] - XOR_LABELS
            genome.fitness = 4 - (errors**2).sum()

    global_state = random.getstate()  # which neat-python seeds
    population = neat.Population(config, seed=1)
    population.run(evaluate, generations)
    random.setstate(global_state)
    return population.population


def test_a_stock_xor_population_gives_the_same_outputs_and_can_be_used():
    config = configuration()
    genomes = evolve_xor(config, generations=25)
    pool = from_neat(genomes, config)
    expected = stock_outputs(genomes.values(), config, XOR_INPUTS)
    np.testing.assert_allclose(pool.outputs(XOR_INPUTS), expected, atol=1e-4)

    X = np.tile(XOR_INPUTS, (5, 1))
    y = np.tile(XOR_LABELS, 5)
    accuracies = ((expected[:, 0] > 0.5) == XOR_LABELS).mean(axis=1)
    assert pool.ensemble(X, y, "best").score(X, y) == accuracies.max()
    assert EvolvedEnsembleClassifier("classic", generations=30, start=pool, random_state=0).fit(X, y).score(X, y) == 1


def test_stock_responses_means_and_mixed_activations_convert():
    config = configuration(
        activation_options=["tanh", "relu", "sin", "hat"],
        activation_mutate_rate=0.3,
        aggregation_options=["sum", "mean"],
        aggregation_mutate_rate=0.3,
        response_init_stdev=0.5,
        node_add_prob=0.7,
    )
    genomes = evolve_xor(config, generations=8)
    expected = stock_outputs(genomes.values(), config, XOR_INPUTS)
    np.testing.assert_allclose(from_neat(genomes, config).outputs(XOR_INPUTS), expected, atol=2e-3)

    next(iter(genomes.values())).nodes[0].aggregation = "max"
    with pytest.raises(UserError, match="aggregates by 'max'"):
        from_neat(genomes, config)


def single_output(activation):
    """A stock genome whose output is the activation of its first input."""
    node = neat.genes.DefaultNodeGene(0)
    node.bias = 0.0
    node.response = 1.0
    node.activation = activation
    node.aggregation = "sum"
    connection = neat.genes.DefaultConnectionGene((-1, 0), innovation=1)
    connection.weight = 1.0
    connection.enabled = True
    genome = neat.DefaultGenome(0)
    genome.nodes[node.key] = node
    genome.connections[connection.key] = connection
    return genome


@pytest.mark.parametrize("activation", neat.activations.ActivationFunctionSet().functions)
def test_a_single_outputs_threshold_suits_the_range_of_its_activation_in_neat_python(activation):
    config = configuration()
    X = np.linspace([-3.01, 0], [3, 1], 90)
    genomes = [single_output(name) for name in ("sigmoid", "tanh", activation)]  # each must get its own threshold
    outputs = stock_outputs(genomes, config, X)[-1, 0]

    def is_second_class(**options):
        return from_neat(genomes, config, **options).members(2).outputs(X)[-1].argmax(axis=0)

    np.testing.assert_array_equal(is_second_class(threshold=0.3), outputs > 0.3)
    if outputs.min() >= 0 and outputs.max() <= 1:
        np.testing.assert_array_equal(is_second_class(), outputs > 0.5)
    elif (outputs <= 0).mean() > 0.25:
        np.testing.assert_array_equal(is_second_class(), outputs > 0)
    else:
        with pytest.raises(UserError, match=f"{activation}.*threshold="):
            is_second_class()


def test_a_stock_configurations_deletions_activations_and_sparse_start_are_taken(tmp_path):
    path = tmp_path / "neat.cfg"
    path.write_text(
        "[NEAT]\n"
        "pop_size = 9\n"
        "[DefaultGenome]\n"
        "conn_delete_prob = 0.4\n"
        "node_delete_prob = 0.1\n"
        "initial_connection = partial_direct 0.5\n"
        "activation_default = random\n"
        "activation_mutate_rate = 0.2\n"
        "activation_options = sin cube relu\n"
    )
    options = {"neat_config": str(path)}
    with pytest.warns(UserWarning, match=r"not used: activation_options = cube\.$"):
        settings = single_recipe(Classification(), "classic", "control", None, "accuracy", options).settings
    assert settings.delete_connection_rate == 0.4
    assert settings.delete_node_rate == 0.1
    assert settings.initial_connections == 0.5
    assert settings.output_activation == "random"
    assert settings.activation_mutation_rate == 0.2
    assert settings.activation_options == ["sin", "relu"]


def test_a_stock_configuration_is_mapped_and_the_rest_is_named(samples):
    options = {"neat_config": str(samples / "xor.cfg"), "elitism": 3}
    with pytest.warns(UserWarning, match="bias_mutate_rate") as caught:
        settings = single_recipe(Classification(), "classic", None, None, "accuracy", options).settings
    assert settings.population == 150
    assert settings.add_connection_rate == 0.5
    assert settings.hidden_activation == "sigmoid"
    assert settings.stagnation == 20
    assert settings.elitism == 3
    assert settings.mutated_weight_fraction == pytest.approx(0.9)

    warning = str(caught[0].message)
    assert "fitness_threshold" in warning
    assert "pop_size" not in warning
