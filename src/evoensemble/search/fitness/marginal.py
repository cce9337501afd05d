"""Fitness for what a genome adds to a team."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.search.sampling import TeamSettings
from evoensemble.utils.settings import declare


@declare(reads=(TeamSettings,))
def marginal(generation: Generation) -> np.ndarray:
    """How much better a genome's teams do with it than without it, on average."""
    teams = generation.teams
    without = [generation.team_values(np.delete(teams, place, axis=1)) for place in range(teams.shape[1])]
    return generation.credit(generation.team_values(teams)[:, None] - np.transpose(without))
