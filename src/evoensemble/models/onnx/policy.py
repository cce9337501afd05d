"""A policy, from flat observations to actions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evoensemble.models.onnx.combiners import gate_shares
from evoensemble.models.onnx.graph import Graph, Tensor, exporter
from evoensemble.models.onnx.neat import neat
from evoensemble.models.policy import Policy
from evoensemble.tasks.control.environment_spec import Arena

SHARES: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "vote": lambda vote, inputs: inputs.graph.constant(vote.weights[None], np.float64),
    "gate": gate_shares,
}
"""For each combiner, (rows or 1, members) weights, in any scale."""


def policy_graph(policy: Policy) -> Graph:
    graph, arena = Graph(["observation"]), policy.arena
    about = f"the observation of {policy.environment}, flattened"
    whole = graph.input("observation", arena.observation_dtype, arena.width, about)
    seen = whole.take(arena.observed).astype(np.float64)
    inputs = ((seen - arena.centre) * (1 / arena.spread)).astype(np.float32)
    inputs = inputs.replaced(inputs.is_nan() | inputs.abs().equals(np.inf), 0)
    outputs = exporter({"neat": neat}, policy.members.kind, "kind of member")(policy.members, inputs, np.float64)
    shares = exporter(SHARES, policy.combiner.kind, "combiner")(policy.combiner, inputs)
    weights = (shares / shares.sum(1).reshape(1)).reshape(len(policy.members), 1)
    means = (outputs.astype(np.float64) * weights).sum_in_order(1)
    graph.output("action", _actions(arena, means), *(() if arena.bounds is None else arena.bounds.shape[1:]))
    return graph


def _actions(arena: Arena, means: Tensor) -> Tensor:
    if arena.bounds is None:
        return means.argmax() + arena.first_action
    low, high = arena.bounds
    shares = (means.reshape(*low.shape) + 1) / 2
    actions = (2 * (low / 2 + shares * (high / 2 - low / 2))).clip(low, high)
    return (actions if low.dtype.kind == "f" else actions.round()).astype(low.dtype)
