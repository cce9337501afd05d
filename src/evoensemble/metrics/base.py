"""What a metric is, and how it scores a batch of ensembles on fixed rows.

A *value* is in the metric's own direction and units, as users see it. A *score* is what selection goes by: it is
always better when higher and, for a built-in metric, it is taken on the standardised target.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Literal, Self

import numpy as np

from evoensemble.data.targets import Target
from evoensemble.metrics.batch import Ensembles, row_weights
from evoensemble.metrics.losses import LOG_LOSS, Loss
from evoensemble.utils.catalogue import METRICS
from evoensemble.utils.plugins import find

Response = Literal["label", "proba"]
SCORE_DECIMALS = 12
"""Sums are rounded to this, so that equal scores tie in whatever order their rows were added."""
DIGITS_SHOWN = 4
"""The significant digits shown of a value in the target's units."""
FIXED_POINT_RANGE = (1e-3, 1e7)
"""Beyond it, such a value is shown with an exponent."""


@dataclass(frozen=True)
class Metric:
    """A measure of how good predictions are. `custom.resolve_metric` makes one from what a user gives."""

    task: str
    """The name of the kind of task that it scores."""
    label: str
    """What tables and figures call it."""
    measure: "Callable[[Ensembles, Scorer], np.ndarray] | None" = None
    """Gives (ensembles,) values on a scorer's rows. A control task measures its reward itself."""
    name: str = ""
    """What settings and tidy files call it. A built-in metric gets its key in the catalogue."""
    sign: int = 1
    """−1 where lower is better."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    has_units: bool = False
    """Whether it may depend on the target's units, so that its values on two data sets cannot be averaged."""
    decimals: int = 3
    response: Response = "label"
    """Whether it scores the predicted classes or numbers, or else the probabilities."""
    ranks_rows: bool = False
    """Whether it compares rows with each other, which is fair only among the predictions of one model."""
    is_balanced: bool = False
    """Whether a rare class counts for more than its rows, so that losses are weighted by class."""
    counts_hits: bool = False
    """Whether it is a weighted count of the correct rows, for which there are quicker ways."""
    loss: Loss = LOG_LOSS
    """What a model that is scored by it should minimise."""
    seconds_per_ensemble: float = 5e-6
    seconds_per_output: float = 3e-9
    """With `seconds_per_ensemble`, about what scoring one ensemble takes. They size the jobs."""

    @property
    def is_built_in(self) -> bool:
        """Whether our own kernels compute it. Only then may equal rows be merged into one, with their total weight."""
        return self.name in METRICS

    @property
    def has_ratios(self) -> bool:
        """Whether it is a loss from 0 up, so that twice as much means the same on any data."""
        return self.sign < 0 and self.bounds[0] == 0

    def direction(self, spread: float = 1.0) -> float:
        """The factor that turns a score into a value, for a target whose standard deviation is `spread`."""
        is_standardised = self.has_units and self.is_built_in
        return self.sign * (spread if is_standardised else 1.0)

    def number_format(self, usual: float) -> str:
        """A format specification. In the target's units, it shows at least four digits of a `usual` value."""
        size = abs(usual)
        if not (self.has_units and 0 < size < math.inf):
            return f".{self.decimals}f"
        smallest, largest = FIXED_POINT_RANGE
        if not smallest <= size < largest:
            return f".{DIGITS_SHOWN - 1}e"
        whole_digits = math.floor(math.log10(size)) + 1
        return f".{max(0, DIGITS_SHOWN - whole_digits)}f"

    def values(self, ensembles: Ensembles, scorer: "Scorer") -> np.ndarray:
        """(ensembles,) on the scorer's rows."""
        assert self.measure
        return self.measure(ensembles, scorer).round(SCORE_DECIMALS)

    def for_target(self, target: Target, positive: int = 1) -> Self:
        """A copy that can score labels as `target` encodes them. `positive` is the positive one of two classes."""
        return self

    def with_class_labels(self, class_labels: np.ndarray) -> Self:
        """A copy that knows the (classes,) labels in the user's own type, since a `Target` has only their text."""
        return self

    def check_applicable(self, class_count: int | None, is_weighted: bool) -> None:
        """Raise a `UserError` if it cannot score such rows. `class_count` is None if unknown, and 0 for a number."""

    @property
    def setting(self) -> str | dict[str, Any]:
        """What a job is told, to resolve it again."""
        return self.name

    @property
    def code(self) -> list[str]:
        """The import paths of the code that a job runs for it, so that an edit there reruns the job."""
        return [METRICS[self.name]]

    def details(self) -> dict[str, Any]:
        """What results store of it, so that they can be shown without its code."""
        return {
            "label": self.label,
            "greater_is_better": self.sign > 0,
            "bounds": [bound if math.isfinite(bound) else None for bound in self.bounds],
            "has_units": self.has_units,
            "decimals": self.decimals,
        }

    @classmethod
    def from_details(cls, name: str, task: str, details: Mapping[str, Any]) -> "Metric":
        """A metric that describes stored values, and cannot compute new ones."""
        low, high = details["bounds"]
        return Metric(
            name=name,
            task=task,
            label=details["label"],
            sign=1 if details["greater_is_better"] else -1,
            bounds=(-math.inf if low is None else low, math.inf if high is None else high),
            has_units=details["has_units"],
            decimals=details["decimals"],
        )


def as_metric(metric: Metric | str) -> Metric:
    """A metric as it is, or the built-in one of that name."""
    return _built_in(metric) if isinstance(metric, str) else metric


def built_in_metrics(task: str) -> list[Metric]:
    """The built-in metrics of one kind of task, in the catalogue's order."""
    return [metric for metric in map(_built_in, METRICS) if metric.task == task]


@cache
def _built_in(name: str) -> Metric:
    return replace(find(METRICS[name]), name=name)


class Scorer:
    """Scores any batch of ensembles on fixed rows, with higher always better.

    Parameters
    ----------
    labels : ndarray of shape (rows,)
        As the target encodes them.
    metric : Metric or the name of a built-in one
    sample_weight : ndarray of shape (rows,), optional
        How much each row counts.
    """

    def __init__(self, labels: np.ndarray, metric: Metric | str, sample_weight: np.ndarray | None = None) -> None:
        self.labels = labels
        self.metric = as_metric(metric)
        self.sample_weight = sample_weight
        self.counts = np.ones(len(labels)) if sample_weight is None else sample_weight.astype(np.float64)
        """(rows,) the weights, also where there are none."""
        self.known_values: dict[bytes, float] = {}
        """For a metric that is slow to call: its values on these rows, by a digest of the predictions."""

    @cached_property
    def weights(self) -> np.ndarray:
        """(rows,) weights that sum to 1. Under a balanced metric, each class has the same total."""
        return row_weights(self.labels, self.metric.is_balanced, self.counts)

    def losses(self, ensembles: Ensembles) -> np.ndarray:
        """(ensembles,) weighted means of the metric's loss."""
        return ensembles.losses(self.labels, self.weights, self.metric.loss)

    def scores(self, ensembles: Ensembles) -> np.ndarray:
        """(ensembles,) the metric's values, negated if lower is better."""
        return self.metric.sign * self.metric.values(ensembles, self)


def score_probabilities(
    outputs: np.ndarray, labels: np.ndarray, metric: Metric | str, sample_weight: np.ndarray | None = None
) -> float:
    """The score of one model, from its probabilities (rows, classes) or its standardised predictions (rows, 1)."""
    return float(Scorer(labels, metric, sample_weight).scores(Ensembles.of_probabilities(outputs))[0])
