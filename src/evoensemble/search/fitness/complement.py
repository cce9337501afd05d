"""Fitness for a place in the best team that the population can field."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.search.sampling import TeamSettings
from evoensemble.utils.settings import declare


@declare(reads=(TeamSettings,))
def complement(generation: Generation) -> np.ndarray:
    """Build a team greedily, up to `team_size`. The earlier a genome joins, the fitter; the rest by what they'd add."""
    team: list[int] = []
    left = np.arange(len(generation))
    for _ in range(generation.teams.shape[1]):
        values = generation.team_values(np.array([[*team, candidate] for candidate in left]))
        best, *others = left[np.argsort(-values, kind="stable")]
        team, left = [*team, best], np.array(others, int)
    return 1 - np.argsort([*team, *left]) / len(generation)
