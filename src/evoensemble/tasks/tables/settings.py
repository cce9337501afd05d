"""The settings of fitness on a table."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Lt

from evoensemble.utils.settings import Settings

FitnessMetric = Literal["loss", "accuracy"]
ClassWeights = dict[str | bool | int | float, Annotated[float, Gt(0), Lt(1e100)]]


@dataclass(frozen=True, kw_only=True)
class RowSettings:
    """Fitness on any table."""

    rows_per_generation: Annotated[int, Ge(1)] | None = None
    """Evaluate each generation on a fresh sample of this many training rows. By default on all of them."""


@dataclass(frozen=True, kw_only=True)
class ClassSettings:
    """Fitness in classification."""

    own_metric: FitnessMetric = "loss"
    """A genome's own fitness: exp(−loss), or accuracy."""
    ensemble_metric: FitnessMetric = "loss"
    """A genome's ensemble fitness: exp(−mean loss) of its ensembles (ACEL), or their mean accuracy (ACEA)."""
    vote: Literal["sum", "mean"] = "sum"
    """Whether an ensemble's softmax is taken of the sum or the mean of its members' outputs."""
    class_weight: Literal["auto", "none", "balanced"] | ClassWeights = "auto"
    """`balanced` gives each class the same weight in fitness. `auto` does so where the study's metric does.

    A mapping such as `{left: 5}` multiplies the [weights](../how-to/data.md#weights) of those classes' rows.
    """


@dataclass(frozen=True, kw_only=True)
class RegressionSettings:
    """Fitness in regression."""

    loss: Literal["auto", "squared_error", "absolute_error"] = "auto"
    """The loss for training and fitness. `auto` is the absolute error if the metric is one, else the squared."""


def weighs_classes(settings: Settings) -> bool:
    """Whether resolved settings give the rows weights by their class."""
    return settings.of(ClassSettings).class_weight not in ("auto", "none")
