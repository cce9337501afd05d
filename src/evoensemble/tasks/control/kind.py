"""Control, as the planner and the figures see it. Gymnasium is loaded only once a study names an environment."""

import math
from typing import Any, ClassVar, NamedTuple

from evoensemble.metrics.base import Metric
from evoensemble.search.sampling import team_size
from evoensemble.tasks.base import Preparation, TaskKind
from evoensemble.tasks.control.improvement import ADVICE, was_still_improving
from evoensemble.tasks.control.settings import CURVE_EPISODES, SHAPINGS, EpisodeSettings, GymSource
from evoensemble.utils.checking import Checker, at
from evoensemble.utils.costs import Cost, Size, job_cost
from evoensemble.utils.entries import Named, function_entry
from evoensemble.utils.plugins import OURS
from evoensemble.utils.settings import EPISODES, Settings


class UsualEpisode(NamedTuple):
    """What an episode costs in Gymnasium, for estimates of a job's time."""

    steps: int
    seconds_per_step: float


USUAL_EPISODES = {
    "Acrobot": UsualEpisode(150, 1.2e-4),
    "CartPole": UsualEpisode(400, 2e-5),
    "MountainCar": UsualEpisode(200, 3e-5),
    "Pendulum": UsualEpisode(200, 6e-5),
    "BipedalWalker": UsualEpisode(600, 4e-4),
    "Swimmer": UsualEpisode(1000, 2e-4),
    "HalfCheetah": UsualEpisode(1000, 2e-4),
}
"""By how an environment's name begins."""
OTHER_EPISODE = UsualEpisode(300, 1.2e-4)
COMPILED_STEP_SECONDS = 1e-7
MEMBER_STEP_SECONDS = 3e-8
"""What each network of an ensemble adds to a step."""
BASE_NETWORKS_PER_STEP = 2
"""What a training step costs in networks, before those of the ensembles are counted."""
USUAL_ENSEMBLE_SIZE = 3
ENDLESS = 10**9
"""A number of generations that leaves it to the budget of steps to end a run."""

# `steps: auto`. It goes by the usual cost of a step and not by a clock, so that a seed gives one result everywhere.
COMPILED_STEPS = 100_000_000
AUTO_SECONDS = 360
FEWEST_AUTO_STEPS = 2_000_000
MOST_AUTO_STEPS = 10_000_000


class Control(TaskKind):
    """An entry of a study's `data` that names a Gymnasium environment."""

    name = "control"
    offers = (EPISODES,)
    reads = (EpisodeSettings,)
    usual_metric = "reward"
    cases = "episodes"
    baselines: ClassVar = {"random_policy": "evoensemble.tasks.control.environments:random_play"}
    usual_baselines = tuple(baselines)
    draws_bars = True
    is_animated = True

    source: GymSource
    size = Size(0, 8, 3)  # no rows, and a usual number of inputs and outputs: networks are a small part of the cost

    def __init__(self, check: Checker, entry: dict[str, Any], where: str) -> None:
        from evoensemble.tasks.control.environment_spec import check_spaces  # it imports Gymnasium

        # An entry with mistakes gets a blank source, so that the rest of the study can still be checked.
        source = check.build(GymSource, entry, where, others=("label",))
        self.source = source if source and not source.problems() else GymSource(gym="")
        _module, _, environment = self.source.name.rpartition(":")
        self.label = environment.replace("/", "-") or "gym"
        if self.source.gym:
            with check.catching(where):
                check_spaces(self.source)

    @classmethod
    def implied(cls, asked: dict[str, Any]) -> dict[str, Any]:
        """A budget of steps lifts the default limit on generations."""
        return {"generations": ENDLESS} if asked.get("steps") else {}

    def resolve(self, settings: Settings, metric: Metric) -> Settings:
        """With a number for `steps: auto`."""
        if settings.steps != "auto":
            return settings
        if self.source.is_compiled:
            return settings.replace(steps=COMPILED_STEPS)
        affordable = round(AUTO_SECONDS / self._usual_episode.seconds_per_step)
        return settings.replace(steps=min(max(affordable, FEWEST_AUTO_STEPS), MOST_AUTO_STEPS))

    @classmethod
    def remark(cls, history: Any) -> str:
        """Whether more steps would help."""
        return ADVICE if was_still_improving(history) else ""

    @classmethod
    def training_figure(cls, source: Any) -> tuple[dict[str, str], str]:
        """The columns of the history to draw, and the caption. On Acrobot, this is Figure 4 of Horn et al."""
        columns = {"best_fitness": "best fitness"}
        if "Acrobot" in source["gym"]:
            columns["best_height_sum"] = "best reward (summed height)"
            columns["best_height"] = "best height of the tip"
            columns["fewest_steps"] = "step completed (lower is better)"
        else:
            columns["best_reward"] = "best reward"
        return columns, "The best of the members and ensembles that played, on that generation's training episodes."

    def plugins(self, check: Checker, settings: Settings, where: str) -> dict[str, Named]:
        """The shaping function."""
        if settings.search == "specialists" and self.source.gym and self.source.context_count < 2:
            check.add(where, "specialists need at least two entries in `vary`. List them, or use preset: accurate.")
        where = at(where, "shaping")
        is_acrobot = "Acrobot" in self.source.name
        asked = settings.shaping
        if asked == "height" and not is_acrobot:
            check.add(where, f"height is Acrobot's, and means nothing in {self.source.name}. Choose another.")
        if asked == "auto":
            asked = "height" if is_acrobot else "plain"
        settings.shaping = "auto"  # the plug-in stands for the setting, so that naming the default changes no digest
        shaping = function_entry(check, asked, SHAPINGS, where)
        return {"shaping": shaping} if shaping else {}

    def preparation(self, data_dir: str | None, set_aside: str | None) -> Preparation:
        """The environment, and the user's modules that make or wrap it, if any."""
        modules = [self.source.name.rpartition(":")[0]]
        for wrapper, _options in self.source.opened_wrappers:
            if not wrapper.startswith(("gymnasium.", OURS)):
                modules.append(wrapper.rpartition(":" if ":" in wrapper else ".")[0])
        return Preparation(
            settings={"gym": self.source.for_training(), "files": {}},
            modules=tuple(filter(None, modules)),
        )

    @property
    def testing(self) -> dict[str, Any]:
        return {"gym": self.source}

    @property
    def team_budget(self) -> float:
        return self.source.budget

    # Estimates of cost. `teams` is a number of ensembles: that each member plays in, or that an algorithm scores.

    @property
    def _usual_episode(self) -> UsualEpisode:
        matches = (usual for name, usual in USUAL_EPISODES.items() if self.source.name.startswith(name))
        return next(matches, OTHER_EPISODE)

    def _playing_seconds(self, steps: float, networks_per_step: float) -> float:
        physics_seconds = COMPILED_STEP_SECONDS if self.source.is_compiled else self._usual_episode.seconds_per_step
        return steps * (physics_seconds + networks_per_step * MEMBER_STEP_SECONDS)

    def steps_per_member(self, settings: Settings, teams: float) -> float:
        """A member's own steps in a generation, and its share of those of its ensembles."""
        length = min(self._usual_episode.steps, settings.episode_steps or math.inf)
        size = team_size(settings.team_size, settings.population)
        return settings.episodes * length * (1 + teams / size)

    def judging_seconds(self, settings: Settings, teams: float) -> float:
        steps = self.steps_per_member(settings, teams)
        steps_in_ensembles = teams * self.steps_per_member(settings, teams=0)
        return self._playing_seconds(steps, networks_per_step=BASE_NETWORKS_PER_STEP + steps_in_ensembles / steps)

    def generations_in_budget(self, settings: Settings, teams: float) -> float:
        if not settings.steps:
            return math.inf
        steps_per_generation = settings.population * self.steps_per_member(settings, teams)
        return math.ceil(settings.steps * settings.effort / steps_per_generation)

    def baseline_seconds(self, learning: float) -> float:
        """The test episodes, in Gymnasium."""
        episode = self._usual_episode
        test = self.source.for_test()
        return test.shared_evenly(test.test_episodes) * (episode.steps * episode.seconds_per_step)

    def ensemble_cost(self, members: int, teams: float, metric: Metric) -> Cost:
        source = self.source
        curve_points = source.budget**0.5
        # An algorithm that wants no more ensembles than there are members scores only the points of a size curve.
        affordable = source.budget if teams > members else curve_points
        selection_episodes = (members + min(teams, affordable)) * source.episodes_to_select(members)

        episodes_per_point = source.test_episodes if source.is_compiled else min(CURVE_EPISODES, source.test_episodes)
        curve_episodes = min(teams, curve_points) * episodes_per_point

        steps = (selection_episodes + curve_episodes) * self._usual_episode.steps
        test_seconds = self.baseline_seconds(learning=0)
        return job_cost(test_seconds + self._playing_seconds(steps, networks_per_step=USUAL_ENSEMBLE_SIZE))


# Names for a drawing of a network. Gymnasium gives them only in prose.
OBSERVATION_NAMES = {
    "Acrobot": ["cos θ1", "sin θ1", "cos θ2", "sin θ2", "speed of θ1", "speed of θ2"],
    "CartPole": ["position", "velocity", "angle", "angular velocity"],
    "MountainCar": ["position", "velocity"],
    "MountainCarContinuous": ["position", "velocity"],
    "Pendulum": ["cos θ", "sin θ", "angular velocity"],
    "LunarLander": ["x", "y", "x velocity", "y velocity", "angle", "angular velocity", "left leg", "right leg"],
    "BipedalWalker": [
        *("hull angle", "angular velocity", "x velocity", "y velocity"),
        *("hip 1", "hip speed 1", "knee 1", "knee speed 1", "contact 1"),
        *("hip 2", "hip speed 2", "knee 2", "knee speed 2", "contact 2"),
        *(f"lidar {ray}" for ray in range(1, 11)),
    ],
}
ACTION_NAMES = {
    "Acrobot": ["torque −1", "no torque", "torque +1"],
    "CartPole": ["push left", "push right"],
    "MountainCar": ["push left", "no push", "push right"],
    "MountainCarContinuous": ["force"],
    "Pendulum": ["torque"],
    "LunarLander": ["nothing", "left engine", "main engine", "right engine"],
    "BipedalWalker": ["hip 1", "knee 1", "hip 2", "knee 2"],
}


def signal_names(source: Any, inputs: int, outputs: int) -> tuple[list[str], list[str]]:
    """Name a policy's inputs and its outputs, by their positions if the environment is not a known one.

    Parameters
    ----------
    source : mapping
        The fields of a `GymSource`.
    inputs, outputs : int
        How many the policy has.
    """
    environment, _, _version = source["gym"].rpartition("-v")
    known_inputs = dict(enumerate(OBSERVATION_NAMES.get(environment, [])))
    observed = source.get("observe") or range(inputs)
    input_names = [known_inputs.get(position, f"observation {position}") for position in observed]

    output_names = ACTION_NAMES.get(environment, [])
    if len(output_names) != outputs:  # `kwargs` may change the actions, as LunarLander's `continuous` does
        output_names = [f"action {position}" for position in range(outputs)]
    return input_names, output_names
