"""Fitness from training episodes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, cast

import numpy as np

from evoensemble.core.members import Members, Vote
from evoensemble.core.parts import Settings
from evoensemble.core.plugins import Plugin
from evoensemble.core.records import Description
from evoensemble.members.neat.members import NeatMembers
from evoensemble.storage.job import Job
from evoensemble.tasks.control.arena import Arena, episode_seeds
from evoensemble.tasks.control.episodes import Lineup, Played, decisions, play
from evoensemble.tasks.control.settings import EpisodeSettings
from evoensemble.tasks.control.shaping import tip_height


@dataclass(frozen=True)
class ControlTask:
    arena: Arena
    settings: EpisodeSettings
    shaping: Plugin
    seed: int
    threads = 1
    vote: Vote = "sum"

    @classmethod
    def of_job(cls, job: Job, settings: Settings, description: Description, shaping: Plugin) -> Self:
        return cls(Arena.from_content(description["arena"]), settings.of(EpisodeSettings), shaping, job.seed)

    @property
    def inputs(self) -> int:
        return len(self.arena.centre)

    @property
    def outputs(self) -> int:
        return self.arena.outputs

    def judge(self, members: Members, generation: int) -> "EpisodeJudge":
        count = self.settings.episodes
        return EpisodeJudge(
            self, cast(NeatMembers, members), episode_seeds(self.seed, "training", count, generation * count)
        )


@dataclass
class EpisodeJudge:
    task: ControlTask
    members: NeatMembers
    seeds: list[int]
    _best: dict[str, float] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def _own(self) -> np.ndarray:
        return self.teams(np.arange(len(self))[:, None])

    def own(self) -> np.ndarray:
        return self._own.copy()

    def teams(self, teams: np.ndarray) -> np.ndarray:
        settings, lineup = self.task.settings, Lineup.of_teams(self.members, teams)
        batches = play(
            self.task.arena, lineup, self.seeds, compiled=True, steps=settings.episode_steps, stall=settings.stall_steps
        )
        return np.concatenate([self._worth(played) for played in batches])

    def _worth(self, played: Played) -> np.ndarray:
        self._note(played)
        shaping = self.task.shaping
        values = np.asarray(shaping(played.steps))
        if values.shape != played.steps.rewards.shape or values.dtype.kind not in "biuf":
            raise shaping.fault(
                f"returned shape {values.shape}, not one number for each of {played.lengths.sum()} steps"
            )
        worth = played.by_episode(values).mean(axis=1)
        if not np.isfinite(worth).all():
            raise shaping.fault("returned NaN or an infinity")
        return worth

    def _note(self, played: Played) -> None:
        """Keep the best figures of any member or team that plays in this generation."""
        found = {"best_reward": played.by_episode(played.steps.rewards)}
        if "Acrobot" in self.task.arena.source.gym:
            heights = tip_height(played.steps.observations)
            found["best_height_sum"] = played.by_episode(heights)
            found["best_height"] = played.by_episode(heights, np.maximum)
            found["fewest_steps"] = -played.lengths
        for name, values in found.items():
            self._best[name] = max(self._best.get(name, -np.inf), values.mean(axis=1).max())

    def fitness(self, values: np.ndarray) -> np.ndarray:
        return values

    def behaviour(self) -> np.ndarray:
        return decisions(self.task.arena, self.members)

    def record(self) -> dict[str, float]:
        return {name: -value if name == "fewest_steps" else value for name, value in self._best.items()}
