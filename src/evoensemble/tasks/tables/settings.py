"""The settings that this task reads: of fitness on any table."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge


@dataclass(frozen=True, kw_only=True)
class RowSettings:
    """Fitness on any table."""

    rows_per_generation: Annotated[int, Ge(1)] | None = None
    """Judge each generation on a fresh sample of this many training rows. By default on all of them."""
