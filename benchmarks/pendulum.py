"""An evolution on Pendulum, for each step of the environment, beside evosax's CMA-ES over gymnax.

The peer needs JAX. Give it an environment of its own (peers/evosax.txt), and name its Python in EVOSAX_PYTHON.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Ratio, seconds
from evoensemble.config.presets import TASK_PRESETS
from evoensemble.search.cma.search import StrategySearch, StrategySettings
from evoensemble.search.loop import evolve
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.settings import SHAPINGS, EpisodeSettings, GymSource
from evoensemble.tasks.control.training import ControlEvaluator
from evoensemble.utils.catalogue import HEURISTICS
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings

STEPS = 2_000_000
EPISODE_STEPS = 200
PEER = Path(__file__).parent / "peers" / "pendulum.py"


def evolution(spec: EnvironmentSpec, settings: Settings) -> tuple[int, int]:
    """The steps and the generations that it took."""
    task = ControlEvaluator(spec, settings.of(EpisodeSettings), Plugin(SHAPINGS["plain"]), 0)
    evolved = evolve(StrategySearch(task, settings, 0), settings, Plugin(HEURISTICS["control"]))
    return task.budget.used, len(evolved.history["steps"])


def hold_to_one_core() -> None:
    """JAX has no setting for its number of threads, and their waiting would count as its work."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def measure() -> Iterator[Ratio | str]:
    if "EVOSAX_PYTHON" not in os.environ:
        yield "Skipped: see benchmarks/pendulum.py for how to install the peer."
        return
    spec = EnvironmentSpec.measure(GymSource(gym="Pendulum-v1"), 0)
    settings = Settings(**TASK_PRESETS["control", "accurate"].settings | {"steps": STEPS, "generations": STEPS})
    steps, generations = evolution(spec, settings)
    ours = seconds(lambda: evolution(spec, settings)) / steps

    # The peer gets as many candidates, hidden nodes and generations, and our mean number of episodes for a candidate.
    episodes = round(steps / (generations * settings.population * EPISODE_STEPS))
    sizes = (settings.population, StrategySettings().hidden_nodes, episodes, generations)
    command = [os.environ["EVOSAX_PYTHON"], PEER, *map(str, sizes)]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, preexec_fn=hold_to_one_core)
    peer = json.loads(done.stdout.splitlines()[-1])
    yield Ratio(
        f"An evolution on Pendulum, of {generations} generations",
        "evosax's CMA-ES over gymnax",
        ours=1e9 * ours,
        peer=1e9 * peer["seconds"] / peer["steps"],
        target=2,
        unit="ns a step",
    )
