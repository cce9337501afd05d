"""Fitness from training episodes: the `EpisodeTask` and `ControlEvaluation` that a search works with."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from evoensemble.members.base import Members
from evoensemble.members.neat.members import NeatMembers
from evoensemble.metrics.votes import Vote
from evoensemble.search.base import BaseSearch
from evoensemble.search.evaluator import Budget
from evoensemble.storage.records import Description
from evoensemble.tasks.control.actors import EnsembleBatch
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.environments import episode_seeds
from evoensemble.tasks.control.episodes import NO_LIMIT, EpisodeRules, PlayedEpisodes, decisions, play
from evoensemble.tasks.control.settings import EpisodeSettings
from evoensemble.tasks.control.shaping import tip_height
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings

MOST_TIMES = 1000
"""A search may ask for up to this many times the usual number of episodes in a generation."""
SAMPLED_STEPS = 8
"""Neighbouring observations are alike, so their statistics come from one in this many."""


@dataclass(frozen=True)
class ControlEvaluator:
    """The training episodes of one run of evolution.

    Attributes
    ----------
    spec : EnvironmentSpec
    settings : EpisodeSettings
    shaping : Plugin
        Takes `Steps`, and returns what each step is worth.
    seed : int
        The trial's seed.
    threads : int
    effort : float
        Multiplies the budget of steps.
    vote : str
        How an ensemble combines its members. Policies always add up their outputs.
    """

    spec: EnvironmentSpec
    settings: EpisodeSettings
    shaping: Plugin
    seed: int
    threads: int = 1
    effort: float = 1.0
    vote: Vote = "sum"

    @classmethod
    def for_search(
        cls,
        search: type[BaseSearch],
        *,
        description: Description,
        train: None,
        settings: Settings,
        has_validation: bool,
        seed: int,
        threads: int,
        shaping: Plugin,
    ) -> Self:
        """Build it from what every kind of task is given. Episodes are new each time, so none need be held out."""
        return cls(
            spec=EnvironmentSpec.from_description(description),
            settings=settings.of(EpisodeSettings),
            shaping=shaping,
            seed=seed,
            threads=threads,
            effort=settings.effort,
        )

    @cached_property
    def budget(self) -> Budget:
        """The run's one budget of steps, which each generation draws on."""
        steps = self.settings.steps
        assert steps != "auto"  # the task has settled it
        return Budget(steps * self.effort) if steps else Budget()

    @property
    def inputs(self) -> int:
        return self.spec.inputs

    @property
    def outputs(self) -> int:
        return self.spec.outputs

    @property
    def is_continuous(self) -> bool:
        return self.spec.is_continuous

    @property
    def contexts(self) -> int:
        return self.spec.source.context_count

    def evaluate(
        self,
        members: Members,
        generation: int,
        steps: int | None = None,
        times: int = 1,
        contexts: list[int] | None = None,
    ) -> "ControlEvaluation":
        """Set a generation's members their episodes, which no other generation plays.

        Parameters
        ----------
        members : NeatMembers
        generation : int
        steps : int, optional
            Episodes end after this many steps, if not sooner.
        times : int, default=1
            With `steps`: play this many times the usual number of episodes.
        contexts : list of int, optional
            Positions in `vary`, which share the episodes evenly. `times` must be a multiple of their number. By
            default all take turns, and the next generation goes on where this one stops.
        """
        settings = self.settings
        seeds_per_generation = settings.episodes if steps is None else settings.episodes * MOST_TIMES
        count = settings.episodes * (times if contexts else min(times, MOST_TIMES))
        seeds = episode_seeds(self.seed, "training", count=count, first=generation * seeds_per_generation)
        if contexts:
            in_turn = contexts * (count // len(contexts))
        else:
            in_turn = [(generation * count + episode) % self.contexts for episode in range(count)]
        rules = EpisodeRules(
            max_steps=min(settings.episode_steps or NO_LIMIT, steps or NO_LIMIT),
            stall_steps=settings.stall_steps or NO_LIMIT,
            survival_bonus=settings.survival_bonus,
        )
        return ControlEvaluation(self, cast(NeatMembers, members), seeds=seeds, contexts=in_turn, rules=rules)


class ControlEvaluation:
    """One generation's members, and ensembles of them, on the same episodes. Fitness is the mean shaped return."""

    def __init__(
        self,
        task: ControlEvaluator,
        members: NeatMembers,
        *,
        seeds: list[int],
        contexts: list[int],
        rules: EpisodeRules,
    ) -> None:
        self.task = task
        self.members = members
        self.seeds = seeds
        self.contexts = contexts
        self.rules = rules
        # Of all that has been played in this generation:
        self._best: dict[str, float] = {}
        self._lengths: list[np.ndarray] = []
        self._returns: list[np.ndarray] = []
        self._sampled_readings: list[np.ndarray] = []

    def __len__(self) -> int:
        return len(self.members)

    def own(self) -> np.ndarray:
        """(members,) each member's fitness alone. The members play once, however often this is asked."""
        return self._own_returns.mean(axis=1)

    def by_context(self) -> np.ndarray:
        """(members, contexts) the same for each context that is played, in the order of their first episodes."""
        contexts = np.array(self.contexts)
        means = [self._own_returns[:, contexts == context].mean(axis=1) for context in dict.fromkeys(self.contexts)]
        return np.column_stack(means)

    @cached_property
    def _own_returns(self) -> np.ndarray:
        return self._returns_of(self._played_alone, len(self))

    def teams(self, teams: np.ndarray) -> np.ndarray:
        """(ensembles,) the fitness of `teams` (ensembles, size), which are positions of members."""
        return self._returns_of(self._play(teams), len(teams)).mean(axis=1)

    def descriptors(self) -> np.ndarray:
        """(members, inputs + outputs) each member's mean inputs and mean action, in the episodes of `own`."""
        spec = self.task.spec
        means = []
        for played in self._played_alone:
            steps = played.steps
            by_step = np.hstack([spec.standardise(steps.observations), spec.outputs_for(steps.actions)])
            lengths = played.lengths.sum(axis=1)
            means.append(np.add.reduceat(by_step, lengths.cumsum() - lengths) / lengths[:, None])
        return np.concatenate(means) if means else np.zeros((len(self), spec.inputs + spec.outputs))

    @cached_property
    def _played_alone(self) -> list[PlayedEpisodes]:
        return list(self._play(np.arange(len(self))[:, None]))

    def _returns_of(self, parts: Iterable[PlayedEpisodes], ensembles: int) -> np.ndarray:
        """(ensembles, episodes) shaped returns."""
        returns = [self._shaped_returns(played) for played in parts]
        return np.concatenate(returns) if returns else np.zeros((ensembles, len(self.seeds)))

    def _play(self, teams: np.ndarray) -> Iterator[PlayedEpisodes]:
        """Nothing, if the budget allows no step."""
        # The last episodes that the budget allows are cut short, so that it is never exceeded.
        affordable_steps = self.task.budget.left / (len(teams) * len(self.seeds))
        max_steps = int(min(self.rules.max_steps, affordable_steps))
        if not max_steps:
            self.task.budget.limit = self.task.budget.used  # or the run would wait for ever to spend the rest
            return

        for played in play(
            self.task.spec,
            EnsembleBatch.from_members(self.members, teams),
            self.seeds,
            compiled=True,
            contexts=self.contexts,
            rules=replace(self.rules, max_steps=max_steps),
            threads=self.task.threads,
        ):
            self.task.budget.used += int(played.lengths.sum())
            self._keep_statistics(played)
            yield played

    def _shaped_returns(self, played: PlayedEpisodes) -> np.ndarray:
        shaping = self.task.shaping
        values = np.asarray(shaping(played.steps))
        is_numeric = values.dtype.kind in "biuf"
        if values.shape != played.steps.rewards.shape or not is_numeric:
            step_count = played.lengths.sum()
            raise shaping.fault(f"returned shape {values.shape}, not one number for each of {step_count} steps")
        returns = played.by_episode(values)
        if not np.isfinite(returns).all():
            raise shaping.fault("returned NaN or an infinity")
        return returns

    def _keep_statistics(self, played: PlayedEpisodes) -> None:
        spec = self.task.spec
        returns = played.by_episode(played.steps.rewards)
        self._returns.append(returns)
        self._lengths.append(played.lengths)
        self._sampled_readings.append(played.steps.observations[::SAMPLED_STEPS].copy())

        self._keep_best("best_reward", returns)
        if "Acrobot" in spec.source.name:  # for Figure 4 of Horn et al.
            heights = tip_height(played.steps.observations)
            self._keep_best("best_height_sum", played.by_episode(heights))
            self._keep_best("best_height", played.by_episode(heights, np.maximum))
            self._keep_best("fewest_steps", played.lengths, lower_is_better=True)

    def _keep_best(self, name: str, values: np.ndarray, lower_is_better: bool = False) -> None:
        """Keep the best mean of any ensemble so far. `values` is (ensembles, episodes)."""
        means = values.mean(axis=1)
        if lower_is_better:
            self._best[name] = min(self._best.get(name, np.inf), means.min())
        else:
            self._best[name] = max(self._best.get(name, -np.inf), means.max())

    def fitness(self, values: np.ndarray) -> np.ndarray:
        """Averages of what `teams` returns are on the scale of `own` already."""
        return values

    def behaviour(self) -> np.ndarray:
        """(members, cases) decisions on common observations."""
        return decisions(self.task.spec, self.members)

    def moments(self) -> np.ndarray:
        """(inputs + 1, inputs + 1) sums, over a sample of the steps, of the products of a 1 and the inputs."""
        spec = self.task.spec
        inputs = spec.standardise(np.concatenate([np.empty((0, spec.width)), *self._sampled_readings]))
        with_bias = np.column_stack([np.ones(len(inputs)), inputs])
        # Unlike a matrix product, this rounds in the same way on any number of threads.
        return np.einsum("si,sj->ij", with_bias, with_bias)

    def lengths(self) -> np.ndarray:
        """(episodes,) of all that have been played."""
        return np.concatenate([np.empty(0, np.int64), *self._lengths], axis=None)

    def record(self) -> dict[str, float]:
        """The task's columns of the history. There are none if the budget allowed no step."""
        if not self._returns:
            return {}
        return self._best | {"mean_reward": np.concatenate(self._returns).mean()}
