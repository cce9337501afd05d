"""A pool of policies, on selection episodes or on test episodes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.selection import Selection
from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.control.actors import Lineup
from evoensemble.tasks.control.environment_spec import Arena, episode_seeds
from evoensemble.tasks.control.episodes import decisions, play
from evoensemble.tasks.control.source import GymSource
from evoensemble.utils.settings import EPISODES

CURVE_EPISODES = 20


class Episodes:
    """Fixed episodes. A team plays them once, however often it is asked about."""

    def __init__(self, arena: Arena, seeds: list[int], compiled: bool, threads: int) -> None:
        self.arena, self.seeds, self.compiled, self.threads = arena, seeds, compiled, threads
        self.steps, self._known = 0, dict[bytes, np.ndarray]()

    def rewards(self, lineup: Lineup) -> np.ndarray:
        """(teams, episodes) the environment's own total rewards."""
        keys = [weights.tobytes() + gate.tobytes() for weights, gate in zip(lineup.weights, lineup.gates, strict=True)]
        if new := {key: team for team, key in enumerate(keys) if key not in self._known}:
            unplayed, totals = lineup.take(np.array(list(new.values()))), list[np.ndarray]()
            for played in play(self.arena, unplayed, self.seeds, compiled=self.compiled, threads=self.threads):
                totals.extend(played.by_episode(played.steps.rewards))
                self.steps += int(played.lengths.sum())
            self._known.update(zip(new, totals, strict=True))
        return np.array([self._known[key] for key in keys])


class EpisodeSelection(Selection):
    metric, offers = "reward", (EPISODES,)
    _members: NeatMembers

    def __init__(self, members: NeatMembers, arena: Arena, seed: int, threads: int = 1) -> None:
        super().__init__(members, seed)
        self._arena, self._seed, self.budget = arena, seed, arena.source.budget
        self.inputs, self.episodes = len(arena.centre), arena.source.episodes_to_select(len(members))
        self._usual = Episodes(arena, episode_seeds(seed, "selection", self.episodes), True, threads)
        self._practice_steps, self._next_episode = 0, self.episodes

    @property
    def steps(self) -> int:
        """All that have been played here."""
        return self._usual.steps + self._practice_steps

    def scores(self, weights: np.ndarray) -> np.ndarray:
        return self._usual.rewards(Lineup.of_weights(self._members, weights)).mean(axis=1)

    def score_of(self, combiner: Combiner) -> float:
        return float(self._usual.rewards(Lineup.of_combiners(self._members, [combiner])).mean())

    def errors(self) -> np.ndarray:
        return -self._usual.rewards(Lineup.of_weights(self._members, np.eye(len(self))))

    def practise(self, combiners: Sequence[Combiner], episodes: int) -> np.ndarray:
        seeds = episode_seeds(self._seed, "selection", episodes, self._next_episode)
        fresh = Episodes(self._arena, seeds, True, self._usual.threads)
        rewards = fresh.rewards(Lineup.of_combiners(self._members, combiners))
        self._next_episode += episodes
        self._practice_steps += fresh.steps
        return rewards.mean(axis=1)

    def decisions(self) -> np.ndarray:
        return decisions(self._arena, self._members)


class EpisodeTest:
    """A reported score comes from Gymnasium. The points of a curve come from compiled physics, or fewer episodes."""

    def __init__(self, members: NeatMembers, arena: Arena, seed: int, threads: int = 1) -> None:
        arena = replace(arena, source=arena.source.for_test())
        self.members, seeds = members, episode_seeds(seed, "test", arena.source.test_episodes)
        self._real = Episodes(arena, seeds, False, threads)
        quick = seeds if arena.source.is_compiled else seeds[:CURVE_EPISODES]
        self._quick = Episodes(arena, quick, True, threads)

    def curve(self, teams: np.ndarray) -> np.ndarray:
        return self._quick.rewards(Lineup.of_weights(self.members, teams)).mean(axis=1)

    def mean_score(self, teams: np.ndarray) -> float:
        return float(self._real.rewards(Lineup.of_weights(self.members, teams)).mean())

    def peak(self, teams: np.ndarray) -> float:
        return float(self.curve(teams).mean()) if self._real.arena.source.is_compiled else self.mean_score(teams)

    def rewards(self, combiner: Combiner) -> np.ndarray:
        """(episodes,)"""
        return self._real.rewards(Lineup.of_combiners(self.members, [combiner]))[0]

    def result(self, combiner: Combiner) -> tuple[float, None]:
        return float(self.rewards(combiner).mean()), None


def compile_episodes(network: Any) -> None:
    """Fill the kernel cache, by playing one network of six inputs and three outputs."""
    arena = Arena.survey(GymSource(gym="Acrobot-v1", selection_episodes=1, test_episodes=1), 0)
    EpisodeSelection(network, arena, 0).scores(np.ones(1))
    EpisodeSelection(replace(network, recurrent=True), arena, 0).scores(np.ones(1))
    EpisodeTest(network, arena, 0).mean_score(np.ones(1))
