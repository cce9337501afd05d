"""A whole warm-up generation: evaluation, teams, breeding and speciation."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import neat
import numpy as np

from benchmarks.stock import population_like
from benchmarks.subjects import GROWN, LARGE, advance, grown, training_rows
from benchmarks.timing import Ratio, seconds
from evoensemble.search.loop import evolve
from evoensemble.search.neat.search import NeatSearch
from evoensemble.tasks.tables.training import TableEvaluator
from evoensemble.utils.catalogue import HEURISTICS
from evoensemble.utils.parallel import share
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings


def row_by_row(network: Any, features: np.ndarray) -> np.ndarray:
    return np.array([network.activate(row) for row in features.tolist()], np.float32).T


def all_rows(network: Any, features: np.ndarray) -> np.ndarray:
    """One matrix-vector product for each node, in float32."""
    slots = {key: slot for slot, key in enumerate([*network.input_nodes, *(own[0] for own in network.node_evals)])}
    values = np.empty((len(slots), len(features)), np.float32)
    values[: features.shape[1]] = features.T
    for node, activation, _, bias, _, links in network.node_evals:
        total = (
            np.array([weight for _, weight in links], np.float32) @ values[[slots[source] for source, _ in links]]
            + bias
        )
        values[slots[node]] = np.tanh(2.5 * total) if activation is neat.activations.tanh_activation else total
    return values[[slots[key] for key in network.output_nodes]]


def peer(name: str, forward: Callable[[Any, np.ndarray], np.ndarray], repeats: int) -> float:
    """The same teams as ours, shared by all their members and scored as one matrix product."""
    rows, rng, population = training_rows(name), np.random.default_rng(0), population_like(grown(name).members)
    features = rows.features if forward is row_by_row else np.asfortranarray(rows.features)

    def losses(votes: np.ndarray) -> np.ndarray:
        votes = votes - votes.max(axis=1, keepdims=True)
        return (np.log(np.exp(votes).sum(axis=1)) - votes[:, rows.labels, np.arange(len(rows))]).mean(axis=1)

    def evaluate(genomes: list[Any], config: neat.Config) -> None:
        outputs = np.array(
            [forward(neat.nn.FeedForwardNetwork.create(genome, config), features) for _, genome in genomes]
        )
        teams = np.concatenate([np.eye(10, dtype=np.float32)[:, rng.permutation(len(genomes)) % 10] for _ in range(10)])
        together = losses(np.tensordot(teams, outputs, 1)) @ teams / 10
        for (_, genome), fitness in zip(genomes, (np.exp(-losses(outputs)) + np.exp(-together)) / 2, strict=True):
            genome.fitness = float(fitness)

    return seconds(lambda: population.run(evaluate, 1), repeats)


def on_two_and_one(work: Callable[[int], None]) -> tuple[float, float]:
    """Median wall times. The two take turns, since a shared machine's speed drifts."""
    times = [[seconds(partial(work, threads), 1, time.perf_counter) for threads in (2, 1)] for _ in range(5)]
    return tuple(np.median(times, axis=0))


def measure() -> Iterator[Ratio]:
    for name, target in (("Heart", 100), (LARGE, 400)):
        search, numbers = grown(name), count(GROWN + 1)
        stock, vectorised = peer(name, row_by_row, 3 if name == "Heart" else 1), peer(name, all_rows, 3)
        ours = seconds(lambda search=search, numbers=numbers: advance(search, "warmup", next(numbers)), 10)
        yield Ratio(f"A generation on {name}", "stock neat-python", ours, stock, target)
        yield Ratio(f"A generation on {name}", "neat-python with a NumPy forward pass", ours, vectorised, 10)

    settings, histories, square = Settings(), [], np.ones((400, 400), np.float32)

    def run(threads: int) -> None:
        task = TableEvaluator(training_rows(LARGE), settings, 0, threads)
        histories.append(evolve(NeatSearch(task, settings, 0), settings, Plugin(HEURISTICS["warmup"])).history)

    def multiply(first: int, last: int) -> None:
        for _ in range(first, last):
            square @ square

    yield Ratio(f"An evolution on {LARGE} with two threads", "one thread", *on_two_and_one(run), 1.7)
    assert all(history == histories[0] for history in histories)
    # What two threads can give on this machine at all, where two cores may be one core's two halves.
    products = on_two_and_one(lambda threads: share(multiply, 400, threads))
    yield Ratio("Independent matrix products on two threads", "one thread", *products)
