"""A policy as an ONNX graph, from flat observations to actions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evoensemble.ensemble.combiners.trial import Trial
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.members.neat.members import NeatMembers
from evoensemble.models.onnx.combiners import gate_shares
from evoensemble.models.onnx.graph import Graph, Tensor, beside, exporter
from evoensemble.models.onnx.neat import neat
from evoensemble.tasks.control.choices import MASK_KEY, Choices
from evoensemble.tasks.control.environment_spec import EnvironmentSpec


def _vote_shares(vote: Combiner, inputs: Tensor) -> Tensor:
    return inputs.graph.constant(vote.weights[None], np.float64)


SHARES: dict[str, Callable[[Any, Tensor], Tensor]] = {"vote": _vote_shares, "gate": gate_shares}
"""For each kind of combiner, the function that gives the members' weights: (rows or 1, members), in any scale."""


def policy_graph(members: NeatMembers, combiner: Combiner, spec: EnvironmentSpec) -> Graph:
    """Build the graph. Each step rounds as the policy's own does, so that close votes fall alike.

    Returns
    -------
    Graph
        Its input `observation` is (rows, width), of the spec's `observation_dtype`.
        If the environment has action masks, the input `action_mask` is (rows, outputs) booleans: one for each value of
        each part of an action, with off before on.
        Its output `action` is (rows,) for Discrete actions, and else (rows, *action_shape).
    """
    if isinstance(combiner, Trial):
        members, combiner = Combiner(combiner.acting_weights).narrowed(members)  # type: ignore[assignment]
    graph = Graph(["observation", MASK_KEY])
    wrapped = "".join(f", in {wrapper}" for wrapper in spec.source.wrapper_names)
    about = f"the observation of {spec.source.name}{wrapped}, flattened"
    observations = graph.input("observation", spec.observation_dtype, spec.width, about)
    inputs = _standardise(spec, observations)

    export_members = exporter({"neat": neat}, members.kind, "kind of member")
    outputs = export_members(members, inputs, np.float64)  # (rows, members, outputs)
    export_shares = exporter(SHARES, combiner.kind, "combiner")
    shares = export_shares(combiner, inputs)
    weights = shares / shares.sum(axis=1).reshape(1)
    means = (outputs.astype(np.float64) * weights.reshape(len(members), 1)).sum_in_order(axis=1)

    if spec.is_masked:
        allowed = graph.input(MASK_KEY, bool, spec.outputs, "whether each choice is allowed")
        means = means.replaced(allowed.apply("Not"), -np.inf)
    if spec.choices:
        graph.output("action", _pick(spec.choices, means), *spec.choices.shape)
    else:
        assert spec.bounds is not None
        graph.output("action", _stretch(spec.bounds, means), *spec.bounds.shape[1:])
    return graph


def _standardise(spec: EnvironmentSpec, observations: Tensor) -> Tensor:
    """(rows, inputs). A missing reading counts as its mean."""
    readings = observations.take(spec.observed).astype(np.float64)
    inputs = ((readings - spec.centre) * (1 / spec.spread)).astype(np.float32)
    is_missing = inputs.is_nan() | inputs.abs().equals(np.inf)
    return inputs.replaced(is_missing, 0)


def _pick(choices: Choices, means: Tensor) -> Tensor:
    """As `Choices.pick`."""
    positions = [means.take(np.arange(part.start, part.stop)).argmax().reshape(1) for part in choices.parts]
    actions = beside(positions, np.int64) + choices.lowest
    return actions.reshape(*choices.shape).astype(choices.bounds.dtype)


def _stretch(bounds: np.ndarray, means: Tensor) -> Tensor:
    """As `EnvironmentSpec.actions`."""
    low, high = bounds
    shares = (means.reshape(*low.shape) + 1) / 2
    actions = 2 * (low / 2 + shares * (high / 2 - low / 2))  # in halves, as high − low may not fit their type
    actions = actions.clip(low, high)
    if low.dtype.kind != "f":
        actions = actions.round()
    return actions.astype(low.dtype)
