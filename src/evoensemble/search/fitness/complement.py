"""Fitness for a place in the best ensemble that the population can make."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.search.sampling import TeamSettings
from evoensemble.utils.settings import declare


@declare(reads=(TeamSettings,))
def complement(generation: Generation) -> np.ndarray:
    """Select up to `team_size` greedily. The earlier a genome joins, the fitter; the rest go by what they would add."""
    team_size = generation.teams.shape[1]
    chosen: list[int] = []
    others = np.arange(len(generation))
    for _ in range(team_size):
        values = generation.team_values(np.array([[*chosen, candidate] for candidate in others]))
        ranked = others[np.argsort(-values, kind="stable")]
        chosen.append(ranked[0])
        others = ranked[1:]
    ranks = np.argsort([*chosen, *others])
    return 1 - ranks / len(generation)
