"""Control, as the rest of the package sees it. Gymnasium is loaded only once a study names an environment."""

import math
from typing import Any, ClassVar

from evoensemble.core.checking import Checker, at
from evoensemble.core.costs import Cost, job_cost
from evoensemble.core.entries import Named, function_entry
from evoensemble.core.metrics import Metric
from evoensemble.core.parts import EPISODES, Settings
from evoensemble.core.tasks import Preparation, TaskKind
from evoensemble.tasks.control.settings import EpisodeSettings
from evoensemble.tasks.control.source import SHAPINGS, GymSource

GYMNASIUM_STEP, COMPILED_STEP, COMPILED_MEMBER, EPISODE_STEPS = 1e-4, 4e-7, 3e-7, 300
ENDLESS = 10**9


class Control(TaskKind):
    name, offers, reads, usual_metric, cases = "control", (EPISODES,), (EpisodeSettings,), "reward", "episodes"
    model, mark = "evoensemble.tasks.control.policy:Policy", "arena"
    stages: ClassVar = {
        "prepare": "evoensemble.tasks.control.prepare:run",
        "evolve": "evoensemble.tasks.control.training:ControlTask",
        "ensemble": "evoensemble.tasks.control.combining:outcome",
        "survey": "evoensemble.tasks.control.combining:survey",
        "baseline": "evoensemble.tasks.control.combining:baseline",
    }
    baselines: ClassVar = {"random_policy": "evoensemble.tasks.control.arena:random_play"}
    usual_baselines, draws_bars, animation = tuple(baselines), True, "evoensemble.tasks.control.animation:animate"
    source: GymSource

    def __init__(self, check: Checker, entry: dict[str, Any], where: str) -> None:
        from evoensemble.tasks.control.arena import check_spaces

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

    def _playing(self, episodes: float, members: int) -> float:
        step = COMPILED_STEP + members * COMPILED_MEMBER if self.source.is_compiled else GYMNASIUM_STEP
        return episodes * EPISODE_STEPS * step

    def judging_seconds(self, settings: Settings, teams: float) -> float:
        return self._playing(teams * settings.episodes, 5)

    def budget_seconds(self, settings: Settings) -> float:
        return self._playing((settings.steps or math.inf) * settings.effort / EPISODE_STEPS, 2)

    def ensemble_cost(self, members: int, metric: Metric) -> Cost:
        gym = self.source
        tests = gym.test_episodes * EPISODE_STEPS * GYMNASIUM_STEP * (1 if gym.is_compiled else 10)
        return job_cost(tests + self._playing((gym.budget + members) * gym.episodes_to_select(members), 10))
