"""Scoring ensembles from a pool of policies: on selection episodes, or on test episodes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evoensemble.ensemble.combiners.trial import Trial
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.selection.base import Selection
from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.control.actors import EnsembleBatch
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.environments import episode_seeds, trial_seeds
from evoensemble.tasks.control.episodes import decisions, play
from evoensemble.tasks.control.settings import CURVE_EPISODES, GymSource
from evoensemble.utils.settings import EPISODES


class FixedEpisodes:
    """Episodes that an ensemble plays only once, however often it is asked about. All ensembles share one pool.

    The episodes take the contexts in turn, unless `contexts` (episodes,) says otherwise.
    """

    def __init__(
        self,
        spec: EnvironmentSpec,
        seeds: list[int],
        *,
        compiled: bool,
        threads: int,
        contexts: np.ndarray | None = None,
    ) -> None:
        self._spec = spec
        self._seeds = np.array(seeds)
        self._contexts = np.arange(len(seeds)) % spec.source.context_count if contexts is None else contexts
        self._compiled = compiled
        self._threads = threads
        self._known: dict[bytes, np.ndarray] = {}
        self.steps = 0
        """How many have been played."""
        self.trial_steps = 0
        """And how many more in trial episodes."""

    def rewards(self, batch: EnsembleBatch) -> np.ndarray:
        """(ensembles, episodes) the environment's own total rewards."""
        keys = [weights.tobytes() + gate.tobytes() for weights, gate in zip(batch.weights, batch.gates, strict=True)]
        new_positions = {key: position for position, key in enumerate(keys) if key not in self._known}
        if new_positions:
            totals = self._play(batch.take(np.array(list(new_positions.values()))), episodes=slice(None))
            self._known.update(zip(new_positions, totals, strict=True))
        return np.array([self._known[key] for key in keys])

    def rewards_of(self, members: NeatMembers, combiner: Combiner, seed: int) -> np.ndarray:
        """(episodes,) of one ensemble. If it chooses by trial, it does so anew in each context, on other episodes."""
        if not isinstance(combiner, Trial):
            return self.rewards(EnsembleBatch.from_combiners(members, [combiner]))[0]
        key = combiner.weights.tobytes() + repr((combiner.chosen, combiner.episodes)).encode()
        if key not in self._known:
            self._known[key] = self._rewards_after_trials(members, combiner, seed)
        return self._known[key]

    def _rewards_after_trials(self, members: NeatMembers, combiner: Trial, seed: int) -> np.ndarray:
        contexts = np.arange(self._spec.source.context_count).repeat(combiner.episodes)
        seeds = trial_seeds(seed, len(contexts))
        trials = FixedEpisodes(self._spec, seeds, compiled=self._compiled, threads=self._threads, contexts=contexts)
        alone = np.eye(len(members))
        trial_rewards = trials.rewards(EnsembleBatch.from_weights(members, alone[combiner.candidates]))
        self.trial_steps += trials.steps

        winners = np.array([combiner.after_trials(means).chosen for means in trials.by_context(trial_rewards).T])
        players = winners[self._contexts]
        rewards = np.empty(len(players))
        for player in np.unique(players):
            is_its = players == player
            known = self._known.get(alone[player].tobytes())
            if known is None:
                rewards[is_its] = self._play(EnsembleBatch.from_weights(members, alone[player]), is_its)[0]
            else:
                rewards[is_its] = known[is_its]
        return rewards

    def by_context(self, rewards: np.ndarray) -> np.ndarray:
        """(..., contexts) the means of `rewards` (..., episodes)."""
        means = [rewards[..., self._contexts == context].mean(axis=-1) for context in np.unique(self._contexts)]
        return np.stack(means, axis=-1)

    def _play(self, batch: EnsembleBatch, episodes: slice | np.ndarray) -> np.ndarray:
        totals = []
        for played in play(
            self._spec,
            batch,
            self._seeds[episodes].tolist(),
            compiled=self._compiled,
            contexts=self._contexts[episodes].tolist(),
            threads=self._threads,
        ):
            totals.append(played.by_episode(played.steps.rewards))
            self.steps += int(played.lengths.sum())
        return np.concatenate(totals)


class EpisodeSelection(Selection):
    """A pool of policies as an ensembling algorithm sees it. A score is a mean reward on the selection episodes.

    Parameters
    ----------
    members : NeatMembers
        The pool.
    spec : EnvironmentSpec
    seed : int
        The trial's seed.
    threads : int, default=1
    """

    metric = "reward"
    offers = (EPISODES,)
    _members: NeatMembers

    def __init__(self, members: NeatMembers, spec: EnvironmentSpec, seed: int, threads: int = 1) -> None:
        super().__init__(members, seed)
        self.budget = spec.source.budget
        self.inputs = spec.inputs
        self.episodes = spec.source.episodes_to_select(len(members))
        self._spec = spec
        self._seed = seed
        self._threads = threads
        self._scoring = self._episodes_from(first=0, count=self.episodes)
        self._next_episode = self.episodes
        self._practice_steps = 0

    def _episodes_from(self, first: int, count: int) -> FixedEpisodes:
        seeds = episode_seeds(self._seed, "selection", count, first)
        contexts = np.arange(first, first + count) % self._spec.source.context_count
        return FixedEpisodes(self._spec, seeds, compiled=True, threads=self._threads, contexts=contexts)

    @property
    def steps(self) -> int:
        """How many have been played here, for scores, trials and practice."""
        return self._scoring.steps + self._scoring.trial_steps + self._practice_steps

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """(ensembles,) the mean rewards of `weights` (ensembles, members)."""
        return self._scoring.rewards(EnsembleBatch.from_weights(self._members, weights)).mean(axis=1)

    def score_of(self, combiner: Combiner) -> float:
        """The mean reward of one ensemble, which may have a gate, or choose by trial."""
        return float(self._scoring.rewards_of(self._members, combiner, self._seed).mean())

    def errors(self) -> np.ndarray:
        """(members, episodes) the negated reward of each member alone."""
        return -self._scoring.rewards(EnsembleBatch.from_weights(self._members, np.eye(len(self))))

    def decisions(self) -> np.ndarray:
        """(members, cases) what each member decides alone."""
        return decisions(self._spec, self._members)

    def practise(self, combiners: Sequence[Combiner], episodes: int) -> np.ndarray:
        """(combiners,) mean rewards on episodes that are new at each call, so that nothing can overfit them."""
        fresh = self._episodes_from(first=self._next_episode, count=episodes)
        rewards = fresh.rewards(EnsembleBatch.from_combiners(self._members, combiners))
        self._next_episode += episodes
        self._practice_steps += fresh.steps
        return rewards.mean(axis=1)


class EpisodeTester:
    """A pool of policies on the test episodes. It takes the same arguments as `EpisodeSelection`.

    A reported score comes from Gymnasium. The many points of a curve come from compiled physics, or fewer episodes.
    """

    def __init__(self, members: NeatMembers, spec: EnvironmentSpec, seed: int, threads: int = 1) -> None:
        source = spec.source.for_test()
        spec = replace(spec, source=source)
        seeds = episode_seeds(seed, "test", source.shared_evenly(source.test_episodes))
        curve_seeds = seeds if source.is_compiled else seeds[: source.shared_evenly(CURVE_EPISODES)]
        self.members = members
        self._seed = seed
        self._is_compiled = source.is_compiled
        self._reported = FixedEpisodes(spec, seeds, compiled=False, threads=threads)
        self._for_curves = FixedEpisodes(spec, curve_seeds, compiled=True, threads=threads)

    def curve(self, teams: np.ndarray) -> np.ndarray:
        """(ensembles,) quick scores of `teams` (ensembles, members), which are weights."""
        return self._for_curves.rewards(EnsembleBatch.from_weights(self.members, teams)).mean(axis=1)

    def mean_score(self, teams: np.ndarray) -> float:
        """The mean reward of `teams` (ensembles, members), over all of them."""
        return float(self._reported.rewards(EnsembleBatch.from_weights(self.members, teams)).mean())

    def peak(self, teams: np.ndarray) -> float:
        """The score of the ensembles at the highest point of a curve, on all the test episodes."""
        return float(self.curve(teams).mean()) if self._is_compiled else self.mean_score(teams)

    def rewards(self, combiner: Combiner) -> np.ndarray:
        """(episodes,) the total rewards of one ensemble."""
        return self._reported.rewards_of(self.members, combiner, self._seed)

    def by_context(self, combiner: Combiner) -> np.ndarray:
        """(contexts,) its mean reward in each."""
        return self._reported.by_context(self.rewards(combiner))

    @property
    def trial_steps(self) -> int:
        """How many the trial episodes have taken, which count in no test score."""
        return self._reported.trial_steps

    def result(self, combiner: Combiner) -> tuple[float, None]:
        """The test score, and None where a table would give its predictions."""
        return float(self.rewards(combiner).mean()), None


def compile_episodes(network: Any) -> None:
    """Fill the kernel cache, by playing one network of six inputs and three outputs in each of the two ways."""
    source = GymSource(gym="Acrobot-v1", selection_episodes=1, test_episodes=1)
    spec = EnvironmentSpec.measure(source, seed=0)
    alone = np.ones(1)
    EpisodeSelection(network, spec, seed=0).scores(alone)  # with compiled physics
    EpisodeTester(network, spec, seed=0).mean_score(alone)  # in Gymnasium
