"""The settings that this task reads: of fitness where the target is a number."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class RegressionSettings:
    """Fitness in regression."""

    loss: Literal["auto", "squared_error", "absolute_error"] = "auto"
    """What members are trained and judged on. `auto` is the absolute error for the metric `mae`, else the squared."""
