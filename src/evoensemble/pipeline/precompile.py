"""`python -m evoensemble.pipeline.precompile`: fill the kernel cache, so that no job has to compile."""

import time

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.models.training import train
from evoensemble.search.neat.breeder import Nursery
from evoensemble.settings.recipes import single_recipe
from evoensemble.tasks.control.arena import Arena
from evoensemble.tasks.control.selection import EpisodeSelection, EpisodeTest
from evoensemble.tasks.control.source import GymSource
from evoensemble.tasks.tables.training import ClassificationTask


def precompile() -> None:
    rng = np.random.default_rng(0)
    rows = Rows(rng.normal(size=(40, 6)).astype(np.float32), np.arange(40) % 3, ("a", "b", "c"), np.arange(40))
    tiny = {"population": 4, "generations": 2, "team_size": 2}
    for preset, metric, more in [
        ("accurate", "roc_auc", {}),
        ("classic", "accuracy", {"gradient_steps": 1}),
        ("classic", "f1_macro", {}),
    ]:
        recipe = single_recipe(preset, None, None, metric, tiny | more)
        train(recipe, rows, rows, metric, 0)
    train(
        single_recipe("classic", None, {"name": "even", "generations": 1, "votes": "hard"}, "accuracy", tiny),
        rows,
        rows,
        "accuracy",
        0,
    )
    train(single_recipe("classic", None, "greedy1", "accuracy", tiny), rows, rows, "accuracy", 0)
    networks = Nursery(ClassificationTask(rows, recipe.settings, 0), recipe.settings).first(1, rng)
    arena = Arena.survey(GymSource(gym="Acrobot-v1", selection_episodes=1, test_episodes=1), 0)
    EpisodeSelection(networks, arena, 0).scores(np.ones(1))
    EpisodeTest(networks, arena, 0).mean_score(np.ones(1))


if __name__ == "__main__":
    start = time.process_time()
    precompile()
    print(f"The kernels are ready, after {time.process_time() - start:.0f} CPU seconds.")
