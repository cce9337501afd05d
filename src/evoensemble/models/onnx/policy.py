"""A policy as an ONNX graph, from flat observations to actions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.members.neat.members import NeatMembers
from evoensemble.models.onnx.combiners import gate_shares
from evoensemble.models.onnx.graph import Graph, Tensor, exporter
from evoensemble.models.onnx.neat import neat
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
        Its output `action` is (rows,) for discrete actions, and (rows, *action_shape) for continuous ones.
    """
    graph = Graph(["observation"])
    about = f"the observation of {spec.source.gym}, flattened"
    observations = graph.input("observation", spec.observation_dtype, spec.width, about)
    inputs = _standardise(spec, observations)

    export_members = exporter({"neat": neat}, members.kind, "kind of member")
    outputs = export_members(members, inputs, np.float64)  # (rows, members, outputs)
    export_shares = exporter(SHARES, combiner.kind, "combiner")
    shares = export_shares(combiner, inputs)
    weights = shares / shares.sum(axis=1).reshape(1)
    means = (outputs.astype(np.float64) * weights.reshape(len(members), 1)).sum_in_order(axis=1)

    action_shape = () if spec.bounds is None else spec.bounds.shape[1:]
    graph.output("action", _actions(spec, means), *action_shape)
    return graph


def _standardise(spec: EnvironmentSpec, observations: Tensor) -> Tensor:
    """(rows, inputs). A missing reading counts as its mean."""
    readings = observations.take(spec.observed).astype(np.float64)
    inputs = ((readings - spec.centre) * (1 / spec.spread)).astype(np.float32)
    is_missing = inputs.is_nan() | inputs.abs().equals(np.inf)
    return inputs.replaced(is_missing, 0)


def _actions(spec: EnvironmentSpec, means: Tensor) -> Tensor:
    """As `EnvironmentSpec.actions`."""
    if spec.bounds is None:
        return means.argmax() + spec.first_action
    low, high = spec.bounds
    shares = (means.reshape(*low.shape) + 1) / 2
    actions = 2 * (low / 2 + shares * (high / 2 - low / 2))  # in halves, as high − low may not fit their type
    actions = actions.clip(low, high)
    if low.dtype.kind != "f":
        actions = actions.round()
    return actions.astype(low.dtype)
