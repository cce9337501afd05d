"""Control, as the rest of the package sees it. Gymnasium is loaded only once a study names an environment."""

import math
from typing import Any, ClassVar

from evoensemble.metrics.base import Metric
from evoensemble.search.sampling import team_size
from evoensemble.tasks.base import Preparation, TaskKind
from evoensemble.tasks.control.settings import EpisodeSettings
from evoensemble.tasks.control.source import SHAPINGS, GymSource
from evoensemble.utils.checking import Checker, at
from evoensemble.utils.costs import Cost, Size, job_cost
from evoensemble.utils.entries import Named, function_entry
from evoensemble.utils.settings import EPISODES, Settings

COMPILED_STEP, COMPILED_MEMBER = 4.5e-7, 1e-7
USUAL_EPISODES = {
    "Acrobot": (150, 1.2e-4),
    "CartPole": (400, 2e-5),
    "MountainCar": (200, 3e-5),
    "Pendulum": (200, 6e-5),
    "BipedalWalker": (600, 4e-4),
    "Swimmer": (1000, 2e-4),
    "HalfCheetah": (1000, 2e-4),
    "": (300, 1.2e-4),
}
"""By how an environment's name begins: an episode's steps, and the seconds of one in Gymnasium."""
ENDLESS = 10**9


class Control(TaskKind):
    name, offers, reads, usual_metric, cases = "control", (EPISODES,), (EpisodeSettings,), "reward", "episodes"
    model, mark = "evoensemble.models.policy:Policy", "arena"
    stages: ClassVar = {
        "prepare": "evoensemble.tasks.control.prepare:run",
        "evolve": "evoensemble.tasks.control.training:ControlTask",
        "ensemble": "evoensemble.tasks.control.combining:outcome",
        "survey": "evoensemble.tasks.control.combining:survey",
        "baseline": "evoensemble.tasks.control.combining:baseline",
    }
    baselines: ClassVar = {"random_policy": "evoensemble.tasks.control.environment_spec:random_play"}
    usual_baselines, draws_bars, animation = tuple(baselines), True, "evoensemble.tasks.control.animation:animate"
    source: GymSource
    size = Size(0, 8, 3)  # a usual shape, as the networks are a small part of the cost

    def __init__(self, check: Checker, entry: dict[str, Any], where: str) -> None:
        from evoensemble.tasks.control.environment_spec import check_spaces

        self.source = check.build(GymSource, entry, where, others=("label",)) or GymSource(gym="")
        self.label = self.source.gym.rpartition(":")[2].replace("/", "-") or "gym"
        if self.source.gym:
            with check.catching(where):
                check_spaces(self.source)

    @classmethod
    def metric(cls, check: Checker, asked: str | None, where: str) -> str:
        """A study's `metric` is for its tables."""
        return cls.usual_metric

    @classmethod
    def training_figure(cls, source: Any) -> tuple[dict[str, str], str]:
        """On Acrobot, the report's Figure 4."""
        swinging = {
            "best_height_sum": "best reward (summed height)",
            "best_height": "best height of the tip",
            "fewest_steps": "step completed (lower is better)",
        }
        more = swinging if "Acrobot" in source["gym"] else {"best_reward": "best reward"}
        caption = "The best of the members and teams that played, on that generation's training episodes."
        return {"best_fitness": "best fitness"} | more, caption

    def plugins(self, check: Checker, settings: Settings, where: str) -> dict[str, Named]:
        is_acrobot, asked, place = "Acrobot" in self.source.gym, settings.shaping, at(where, "shaping")
        if asked == "height" and not is_acrobot:
            check.add(place, f"height is Acrobot's, and means nothing in {self.source.gym}. Choose another.")
        settings.shaping, usual = "auto", "height" if is_acrobot else "plain"  # naming the default changes no digest
        shaping = function_entry(check, usual if asked == "auto" else asked, SHAPINGS, place)
        return {"shaping": shaping} if shaping else {}

    @property
    def team_budget(self) -> float:
        return self.source.budget

    def preparation(self, data_dir: str | None, set_aside: str | None) -> Preparation:
        module = self.source.gym.rpartition(":")[0]
        return Preparation({"gym": self.source.for_training(), "files": {}}, (module,) if module else ())

    @property
    def testing(self) -> dict[str, Any]:
        return {"gym": self.source}

    @classmethod
    def implied(cls, asked: dict[str, Any]) -> dict[str, Any]:
        return {"generations": ENDLESS} if asked.get("steps") else {}

    def _episode(self) -> tuple[int, float]:
        return next(usual for name, usual in USUAL_EPISODES.items() if self.source.gym.startswith(name))

    def _playing(self, steps: float, members: float) -> float:
        step = COMPILED_STEP if self.source.is_compiled else self._episode()[1]
        return steps * (step + members * COMPILED_MEMBER)

    def steps_per_member(self, settings: Settings, teams: float) -> float:
        length = min(self._episode()[0], settings.episode_steps or math.inf)
        return settings.episodes * length * (1 + teams / team_size(settings.team_size, settings.population))

    def judging_seconds(self, settings: Settings, teams: float) -> float:
        steps = self.steps_per_member(settings, teams)
        return self._playing(steps, 2 + teams * self.steps_per_member(settings, 0) / steps)

    def generations_in_budget(self, settings: Settings, teams: float) -> float:
        each = settings.population * self.steps_per_member(settings, teams)
        return math.ceil(settings.steps * settings.effort / each) if settings.steps else math.inf

    def baseline_seconds(self, learning: float) -> float:
        return self.source.test_episodes * math.prod(self._episode())

    def ensemble_cost(self, members: int, teams: float, metric: Metric) -> Cost:
        gym, length = self.source, self._episode()[0]
        choosing = (members + min(teams, gym.budget if teams > members else gym.budget**0.5)) * gym.episodes_to_select(
            members
        )
        curve = min(teams, gym.budget**0.5) * (gym.test_episodes if gym.is_compiled else min(20, gym.test_episodes))
        return job_cost(self.baseline_seconds(0) + self._playing((choosing + curve) * length, 3))
