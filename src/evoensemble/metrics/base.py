"""What a metric is. Inside the library a score is always better when higher."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evoensemble.metrics.losses import LOG_LOSS, Loss
from evoensemble.utils.catalogue import METRICS
from evoensemble.utils.plugins import find

if TYPE_CHECKING:
    from evoensemble.metrics.batch import Teams
    from evoensemble.metrics.scoring import Scorer


@dataclass(frozen=True)
class Metric:
    task: str
    label: str
    measure: "Callable[[Teams, Scorer], np.ndarray] | None"
    """(teams,) values for a batch of teams on the scorer's rows. None for a metric that the task itself measures."""
    sign: int = 1
    """−1 where lower is better."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    has_units: bool = False
    """Whether it is in the target's units. Inside the library it is then in standard deviations of the target."""
    decimals: int = 3
    is_balanced: bool = False
    """Whether a rare class counts for more than its rows, so that losses are weighted by class."""
    counts_hits: bool = False
    """Whether it is a weighted count of the right rows, for which there are quicker ways."""
    seconds: float = 3e-9
    """About what it takes for each of a team's outputs."""
    loss: Loss = LOG_LOSS
    """What a model that is scored by it should minimise."""

    @property
    def has_ratios(self) -> bool:
        """Whether it is a loss from 0 up, so that twice as much means the same on any data."""
        return self.sign < 0 and self.bounds[0] == 0

    def number_format(self, usual: float) -> str:
        """In the target's units, one that shows at least four digits of a `usual` value."""
        if not (self.has_units and 0 < usual < math.inf):
            return f".{self.decimals}f"
        return f".{max(0, 3 - math.floor(math.log10(usual)))}f" if 1e-3 <= usual < 1e7 else ".3e"


def metric_named(name: str) -> Metric:
    return find(METRICS[name])


def direction(metric: str, spread: float = 1.0) -> float:
    """The factor that turns a score into the metric's own value, for a target with that `spread`."""
    return metric_named(metric).sign * (spread if metric_named(metric).has_units else 1.0)
