"""The teams in which genomes are judged."""

import math
from itertools import combinations

import numpy as np

EVOLVED_TEAM = 5
"""The members of a team under team evolution."""
MOST_TEAMS_PER_GENOME = 100
"""The cap on a limit that is given as a fraction of all possible teams."""


def team_size(setting: float, population: int) -> int:
    count = round(setting * population) if isinstance(setting, float) else setting
    return min(max(2, count), population)


def sample_teams(population: int, size: int, limit: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Teams (teams, size) and, of the same shape, which members are credited with their team's result.

    Shuffles of the population are cut into teams, so each genome is credited equally often, in uniformly random
    teams. A shuffle's last team is filled up from its start, with members that get no second credit.
    """
    possible = math.comb(population - 1, size - 1)
    if isinstance(limit, float):
        limit = min(math.ceil(limit * min(possible, 10**18)), MOST_TEAMS_PER_GENOME)
    if possible <= limit:
        teams = np.array(list(combinations(range(population), size)))
        return teams, np.ones(teams.shape, bool)
    shuffles = rng.permuted(np.tile(np.arange(population), (limit, 1)), axis=1)
    places = np.arange(math.ceil(population / size) * size)
    return shuffles[:, places % population].reshape(-1, size), np.tile(places < population, limit).reshape(-1, size)
