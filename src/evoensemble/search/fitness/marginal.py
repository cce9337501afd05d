"""Fitness for what a genome adds to an ensemble."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.search.sampling import TeamSettings
from evoensemble.utils.settings import declare


@declare(reads=(TeamSettings,))
def marginal(generation: Generation) -> np.ndarray:
    """How much better a genome's ensembles do with it than without it, on average."""
    teams = generation.teams
    without = [generation.team_values(np.delete(teams, place, axis=1)) for place in range(teams.shape[1])]
    contributions = generation.team_values(teams)[:, None] - np.transpose(without)  # (teams, team size)
    return generation.credit(contributions)
