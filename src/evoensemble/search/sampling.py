"""The teams in which genomes are judged."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.utils.settings import Fraction, Settings

MOST_TEAMS_PER_GENOME = 100
"""The cap on a limit that is given as a fraction of all possible teams."""


@dataclass(frozen=True, kw_only=True)
class TeamSettings:
    """The teams in which a heuristic judges genomes."""

    team_size: Annotated[int, Ge(2)] | Fraction = 10
    """Members of a team: a count, or a fraction of the population. Never below 2 or above the population."""
    teams_per_genome: Annotated[int, Ge(1)] | Fraction = 10
    """Teams that each genome plays in: a count, or a fraction of all that it could join, capped at 100."""

    def conflicts(self, others: Settings) -> list[str]:
        is_neat = (others.search or others.genome) == "neat"
        if is_neat and TeamSettings.team_size != self.team_size > others.population:
            return [f"team_size: {self.team_size} is more than the population of {others.population}. Lower it."]
        return []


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
