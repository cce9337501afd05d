"""How much of an evolution on LunarLander is ours, and not Gymnasium's `step`. It needs the `box2d` extra."""

import time
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

from gymnasium.wrappers import TimeLimit

from evoensemble.config.presets import TASK_PRESETS
from evoensemble.search.cma.search import StrategySearch
from evoensemble.search.loop import evolve
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.settings import SHAPINGS, EpisodeSettings, GymSource
from evoensemble.tasks.control.training import ControlEvaluator
from evoensemble.utils.catalogue import HEURISTICS
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings


def measure() -> Iterator[str]:
    """Timing each step takes time too, which counts as ours."""
    inside = [0.0]
    step = TimeLimit.step

    def timed(env: TimeLimit, action: int) -> Any:
        start = time.perf_counter()
        result = step(env, action)
        inside[0] += time.perf_counter() - start
        return result

    spec = EnvironmentSpec.measure(GymSource(gym="LunarLander-v3"), 0)
    for steps in (10_000, 400_000):  # the first loads the kernels
        settings = Settings(**TASK_PRESETS["control", "accurate"].settings | {"steps": steps, "generations": steps})
        task = ControlEvaluator(spec, settings.of(EpisodeSettings), Plugin(SHAPINGS["plain"]), 0)
        inside[0] = 0.0
        start = time.perf_counter()
        with patch.object(TimeLimit, "step", timed):
            evolve(StrategySearch(task, settings, 0), settings, Plugin(HEURISTICS["control"]))
    outside = 1 - inside[0] / (time.perf_counter() - start)
    yield f"`accurate` on LunarLander: {outside:.1%} of the time is outside Gymnasium's step (target: at most 15%)"
