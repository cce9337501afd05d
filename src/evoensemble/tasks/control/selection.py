"""A pool of policies, on selection episodes or on test episodes."""

from typing import Any

import numpy as np

from evoensemble.ensembling.selection import Selection
from evoensemble.ensembling.voting import Combiner
from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.control.arena import Arena, episode_seeds
from evoensemble.tasks.control.episodes import Lineup, decisions, mean_rewards
from evoensemble.tasks.control.source import GymSource


class EpisodeSelection(Selection):
    metric = "reward"
    _members: NeatMembers

    def __init__(self, members: NeatMembers, arena: Arena, seed: int) -> None:
        super().__init__(members, seed)
        self._arena, self.budget = arena, arena.source.budget
        self._seeds = episode_seeds(seed, "selection", arena.source.selection_episodes)
        self._known: dict[bytes, float] = {}

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """A team is played once, however often it is asked about."""
        keys = [team.tobytes() for team in np.atleast_2d(np.asarray(weights, np.float64))]
        if new := [key for key in dict.fromkeys(keys) if key not in self._known]:
            lineup = Lineup.of_weights(self._members, np.array([np.frombuffer(key) for key in new]))
            self._known.update(zip(new, mean_rewards(self._arena, lineup, self._seeds, compiled=True), strict=True))
        return np.array([self._known[key] for key in keys])

    def decisions(self) -> np.ndarray:
        return decisions(self._arena, self._members)


class EpisodeTest:
    """A reported score comes from Gymnasium. Only the points of a curve may come from compiled physics."""

    def __init__(self, members: NeatMembers, arena: Arena, seed: int) -> None:
        self.members, self.arena, self.seeds = members, arena, episode_seeds(seed, "test", arena.source.test_episodes)

    def curve(self, teams: np.ndarray) -> np.ndarray:
        return mean_rewards(self.arena, Lineup.of_weights(self.members, teams), self.seeds, compiled=True)

    def mean_score(self, teams: np.ndarray) -> float:
        return float(
            mean_rewards(self.arena, Lineup.of_weights(self.members, teams), self.seeds, compiled=False).mean()
        )

    def result(self, combiner: Combiner) -> tuple[float, None]:
        return self.mean_score(combiner.weights), None


def compile_episodes(network: Any) -> None:
    """Fill the kernel cache, by playing one network of six inputs and three outputs."""
    arena = Arena.survey(GymSource(gym="Acrobot-v1", selection_episodes=1, test_episodes=1), 0)
    EpisodeSelection(network, arena, 0).scores(np.ones(1))
    EpisodeTest(network, arena, 0).mean_score(np.ones(1))
