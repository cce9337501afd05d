"""Samples the ensembles, called teams in the settings, in which genomes are evaluated."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.utils.settings import Fraction, Settings

MOST_TEAMS_PER_GENOME = 100
"""The cap on `teams_per_genome` when that is a fraction."""
LARGEST_COUNT = 10**18
"""The number of possible ensembles can be too large for a float."""


@dataclass(frozen=True, kw_only=True)
class TeamSettings:
    """The ensembles (teams) in which a heuristic evaluates genomes."""

    team_size: Annotated[int, Ge(2)] | Fraction = 10
    """The size of each ensemble: a count, or a fraction of the population. Never below 2 or above the population."""
    teams_per_genome: Annotated[int, Ge(1)] | Fraction = 10
    """Ensembles that each genome is evaluated in: a count, or a fraction of all that it could join, up to 100."""

    def conflicts(self, others: Settings) -> list[str]:
        is_neat = (others.search or others.genome) == "neat"
        is_given = self.team_size != TeamSettings.team_size
        if is_neat and is_given and self.team_size > others.population:
            return [f"team_size: {self.team_size} is more than the population of {others.population}. Lower it."]
        return []


def team_size(setting: float, population: int) -> int:
    """The number of members that the setting `team_size` stands for."""
    count = round(setting * population) if isinstance(setting, float) else setting
    return min(max(2, count), population)


def sample_teams(population: int, size: int, limit: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Uniformly random ensembles, in which each genome is credited equally often.

    Shuffles of the population are cut into ensembles. A shuffle's last one is filled up from its start, with members
    that get no second credit. If the limit allows every possible ensemble, each is taken once.

    Parameters
    ----------
    population, size : int
    limit : int or float
        The setting `teams_per_genome`.
    rng : numpy.random.Generator

    Returns
    -------
    teams : ndarray of shape (teams, size)
        Positions of genomes.
    is_credited : ndarray of shape (teams, size)
        Whether that member is credited with its ensemble's result.
    """
    possible_per_genome = math.comb(population - 1, size - 1)
    if isinstance(limit, float):
        limit = min(math.ceil(limit * min(possible_per_genome, LARGEST_COUNT)), MOST_TEAMS_PER_GENOME)
    if possible_per_genome <= limit:
        teams = np.array(list(combinations(range(population), size)))
        return teams, np.ones(teams.shape, bool)

    shuffles = rng.permuted(np.tile(np.arange(population), (limit, 1)), axis=1)
    places = np.arange(math.ceil(population / size) * size)
    teams = shuffles[:, places % population].reshape(-1, size)
    is_credited = np.tile(places < population, limit).reshape(-1, size)
    return teams, is_credited
