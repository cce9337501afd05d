"""A whole warm-up generation of NEAT: evaluation, ensembles, breeding and speciation."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import neat
import numpy as np

from benchmarks.stock import population_like
from benchmarks.subjects import GROWN, LARGE, advance, grown, training_rows
from benchmarks.timing import Ratio, seconds

ENSEMBLES_PER_DEAL = 10
DEALS = 10
"""The population is dealt into ensembles so many times, as the heuristic `warmup` does by default."""
TANH_SHARPNESS = 2.5
"""That of neat-python's `tanh`."""

Forward = Callable[[Any, np.ndarray], np.ndarray]
"""From a network of neat-python and features (rows, features) to outputs (classes, rows)."""


def row_by_row(network: Any, features: np.ndarray) -> np.ndarray:
    return np.array([network.activate(row) for row in features.tolist()], np.float32).T


def all_rows(network: Any, features: np.ndarray) -> np.ndarray:
    """One matrix-vector product for each node, in float32."""
    computed_nodes = [node for node, *_ in network.node_evals]
    slots = {node: slot for slot, node in enumerate([*network.input_nodes, *computed_nodes])}
    values = np.empty((len(slots), len(features)), np.float32)
    values[: features.shape[1]] = features.T
    for node, activation, _, bias, _, links in network.node_evals:
        weights = np.array([weight for _, weight in links], np.float32)
        total = weights @ values[[slots[source] for source, _ in links]] + bias
        is_tanh = activation is neat.activations.tanh_activation
        values[slots[node]] = np.tanh(TANH_SHARPNESS * total) if is_tanh else total
    return values[[slots[node] for node in network.output_nodes]]


def log_losses(votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(voters,) from logits (voters, classes, rows)."""
    votes = votes - votes.max(axis=1, keepdims=True)
    own_votes = votes[:, labels, np.arange(len(labels))]
    return (np.log(np.exp(votes).sum(axis=1)) - own_votes).mean(axis=1)


def peer_seconds(name: str, forward: Forward, repeats: int) -> float:
    """It has as many ensembles as we do, which are shared by all their members and scored as one matrix product."""
    rows = training_rows(name)
    rng = np.random.default_rng(0)
    population = population_like(grown(name).members)
    features = rows.features if forward is row_by_row else np.asfortranarray(rows.features)
    identity = np.eye(ENSEMBLES_PER_DEAL, dtype=np.float32)

    def evaluate(genomes: list[Any], config: neat.Config) -> None:
        networks = [neat.nn.FeedForwardNetwork.create(genome, config) for _, genome in genomes]
        outputs = np.array([forward(network, features) for network in networks])
        deals = [identity[:, rng.permutation(len(genomes)) % ENSEMBLES_PER_DEAL] for _ in range(DEALS)]
        membership = np.concatenate(deals)  # (ensembles, genomes)
        together = log_losses(np.tensordot(membership, outputs, 1), rows.labels) @ membership / DEALS
        alone = log_losses(outputs, rows.labels)
        for (_, genome), fitness in zip(genomes, (np.exp(-alone) + np.exp(-together)) / 2, strict=True):
            genome.fitness = float(fitness)

    return seconds(lambda: population.run(evaluate, 1), repeats)


def our_seconds(name: str) -> float:
    search = grown(name)
    generations = count(GROWN + 1)
    return seconds(lambda: advance(search, "warmup", next(generations)), repeats=10)


def measure() -> Iterator[Ratio]:
    for name, target in (("Heart", 100), (LARGE, 400)):
        stock = peer_seconds(name, row_by_row, repeats=3 if name == "Heart" else 1)
        vectorised = peer_seconds(name, all_rows, repeats=3)
        ours = our_seconds(name)
        yield Ratio(f"A generation on {name}", "stock neat-python", ours, stock, target)
        yield Ratio(f"A generation on {name}", "neat-python with a NumPy forward pass", ours, vectorised, target=10)
