"""Teams of networks, and the actor that plays them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.control.environment_spec import Arena
from evoensemble.tasks.control.kernels import Squads, mean_outputs


@dataclass(frozen=True)
class Lineup:
    """The arrays are those of `Squads`."""

    networks: NeatMembers
    members: np.ndarray
    weights: np.ndarray
    gates: np.ndarray

    def __len__(self) -> int:
        return len(self.members)

    @classmethod
    def of_teams(cls, networks: NeatMembers, teams: np.ndarray) -> Self:
        weights = np.full(teams.shape, 1 / teams.shape[1])
        return cls(networks, np.ascontiguousarray(teams, np.int64), weights, np.zeros((*teams.shape, 0)))

    @classmethod
    def of_weights(cls, networks: NeatMembers, weights: np.ndarray) -> Self:
        weights = np.atleast_2d(weights).astype(np.float64)
        everyone = cls.of_teams(networks, np.tile(np.arange(len(networks)), (len(weights), 1)))
        return replace(everyone, weights=weights / weights.sum(axis=1, keepdims=True))

    @classmethod
    def of_combiners(cls, networks: NeatMembers, combiners: Sequence[Combiner]) -> Self:
        gates = np.array([getattr(one, "slopes", np.zeros((len(networks), 0))) for one in combiners], np.float64)
        return replace(cls.of_weights(networks, np.array([one.weights for one in combiners])), gates=gates)

    def take(self, teams: np.ndarray) -> Self:
        return replace(self, members=self.members[teams], weights=self.weights[teams], gates=self.gates[teams])

    def squads(self, arena: Arena) -> Squads:
        return Squads(
            self.members, self.weights, self.gates, arena.observed, np.array([arena.centre, 1 / arena.spread])
        )

    def blank_memory(self, *episodes: int) -> np.ndarray:
        """(*episodes, size, nodes)"""
        wiring = self.networks.wiring
        nodes = wiring.width - wiring.inputs - 1 if self.networks.recurrent else 0
        return np.zeros((*episodes, self.members.shape[1], nodes), np.float32)


class Actor:
    """Plays several episodes side by side, each with one of a lineup's `teams`, and keeps their memories apart."""

    def __init__(self, arena: Arena, lineup: Lineup, teams: np.ndarray) -> None:
        self._arena, self._playing = arena, (lineup.networks.wiring, lineup.squads(arena), teams)
        self._memory = lineup.blank_memory(len(teams))

    def reset(self) -> None:
        self._memory.fill(0)

    def act(self, seen: np.ndarray, running: np.ndarray) -> np.ndarray:
        """The actions of the `running` episodes, from every episode's flat observation."""
        return self._arena.actions(mean_outputs(*self._playing, running, seen, self._memory))
