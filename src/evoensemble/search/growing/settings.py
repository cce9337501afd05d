"""The settings of a growing team."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Gt, Lt

from evoensemble.utils.settings import Fraction


@dataclass(frozen=True, kw_only=True)
class GrowthSettings:
    """A growing team."""

    max_members: Annotated[int, Ge(1)] = 30
    """Members that join, at evenly spaced generations and at most one in each. The team keeps the first so many."""
    size_rows: Annotated[float, Ge(0), Lt(1)] = 0.1
    """Where there are no validation rows, the fraction of the training rows that is held out to choose that number."""
    shrinkage: Fraction = 0.7
    """The fraction of its best step that a new member takes."""
    gain_ridge: Annotated[float, Gt(0)] = 3.0
    """The λ that holds a new member's scales back where few rows support them."""
    refit_passes: Annotated[int, Ge(0)] = 0
    """Passes over the training and held-out rows in which the chosen members' weights are then trained together."""
