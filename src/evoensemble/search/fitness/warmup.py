"""The warm-up of Horn et al."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.search.generation import Generation
from evoensemble.search.sampling import TeamSettings
from evoensemble.utils.settings import Chance, declare


@dataclass(frozen=True, kw_only=True)
class WarmupSettings:
    """The heuristic `warmup`."""

    warmup_first_weight: Chance = 0.1
    """The weight of ensemble fitness in the first generation of `warmup`."""
    warmup_last_weight: Chance = 0.9
    """The weight of ensemble fitness at the end of `warmup`. Equal weights give a constant blend."""
    warmup_generations: Annotated[int, Ge(2)] | None = None
    """The generation in which `warmup` reaches its last weight. By default the last one."""


@declare(reads=(TeamSettings, WarmupSettings))
def warmup(generation: Generation) -> np.ndarray:
    """A blend that moves in a straight line from a genome's own fitness towards its ensemble fitness."""
    settings = generation.settings
    first = settings.warmup_first_weight
    last = settings.warmup_last_weight
    weight = first
    if last != first:  # a constant blend need not ask when the run ends, so such a run can be lengthened
        length = settings.warmup_generations or generation.last
        weight += (last - first) * min(1.0, (generation.number - 1) / max(1, length - 1))
    return (1 - weight) * generation.own_fitness() + weight * generation.ensemble_fitness()
