"""The settings that several searches read."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le

from evoensemble.utils.settings import EPISODES, Fraction


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """Any evolution."""

    genome: Literal["neat", "layers"] = "neat"
    """What evolves: NEAT's nodes and connections, or whole layers that are trained by gradient."""
    search: Any = None
    """How members evolve: `neat`, `layers`, `growing_team`, `mixed`, `cma`, `map_elites`, or
    your own `module:Class`.

    By default, in the genome's own way. See [Extend it](../how-to/extend.md#a-search).
    """
    population: Annotated[int, Ge(2)] = 100
    """The number of genomes in each generation."""
    generations: Annotated[int, Ge(1)] = 200
    """The number of generations, the first random one included."""
    effort: Annotated[float, Gt(0), Le(1000)] = 1.0
    """Multiplies the work: the generations or, with mixed families, both their number and the work in each."""
    snapshots: Annotated[int, Ge(0)] = 10
    """Keep up to this many evenly spaced generations, and the first and last, for learning curves. 0 keeps none."""


@dataclass(frozen=True, kw_only=True)
class ArchiveSettings:
    """The archive, of any search but team evolution."""

    archive: Annotated[int, Ge(0)] = 0
    """Add to the pool the champions of up to this many evenly spaced generations."""
    archive_members: Annotated[int, Ge(1)] = 1
    """How many of the fittest members of each of those generations are added."""


@dataclass(frozen=True, kw_only=True)
class SurvivalSettings:
    """Survival, in NEAT and among layered genomes."""

    survival_fraction: Fraction = 0.2
    """The fittest fraction of each species that breeds (the percentage to save, in Horn et al.)."""


@dataclass(frozen=True, kw_only=True)
class MemorySettings:
    """Policies with memory."""

    recurrent: bool = False
    """Let networks have loops, of which each NEAT output starts with one. Nodes then read the step before."""
    needs = (EPISODES,)
