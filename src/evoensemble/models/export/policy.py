"""A policy, from flat observations to actions."""

import numpy as np

from evoensemble.models.export.graph import Graph, Tensor, exporter
from evoensemble.models.export.neat import neat
from evoensemble.tasks.control.arena import Arena
from evoensemble.tasks.control.policy import Policy


def policy_graph(policy: Policy) -> Graph:
    graph, arena = Graph(["observation"]), policy.arena
    observations = graph.input("observation", np.float32, policy.shape[0], f"of {arena.source.gym}, flattened")
    scaled = ((observations.astype(np.float64) - arena.centre) * (1 / arena.spread)).astype(np.float32)
    outputs = exporter({"neat": neat}, policy.members.kind, "kind of policy")(policy.members, scaled, np.float64)
    weights = policy.combiner.weights.astype(np.float64)
    means = (outputs.astype(np.float64) * (weights / weights.sum())[:, None]).sum_in_order(1)
    graph.output("action", _actions(arena, means), *(() if arena.bounds is None else arena.bounds.shape[1:]))
    return graph


def _actions(arena: Arena, means: Tensor) -> Tensor:
    if arena.bounds is None:
        return means.argmax() + arena.first_action
    low, high = arena.bounds
    shares = (means.reshape(*low.shape) + 1) / 2
    actions = (2 * (low / 2 + shares * (high / 2 - low / 2))).clip(low, high)
    return (actions if low.dtype.kind == "f" else actions.round()).astype(low.dtype)
