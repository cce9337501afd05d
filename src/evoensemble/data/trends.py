"""Whether the target follows a column so steadily that a model may go on following it beyond the training range.

Each column is judged on its partial residuals: the target, less what a linear model puts down to the other inputs.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

MOST_ROWS = 5000
MOST_INPUTS = 64
ROWS_PER_INPUT = 5
RIDGE = 1e-3
"""For each row. It makes copies of one column share their slope."""
BINS = 8
"""Of consecutive rows, from whose means a slope's standard error comes."""
FEWEST_ROWS = 2 * BINS
FEWEST_VALUES = 4
"""A column with fewer, such as a flag, is no scale to go along."""
SIGNIFICANT = 3.5
DIFFERENT = 3.0
SHIFTED = 4.0
"""In standard errors: a slope from 0, one slope from another, and a stretch of rows from the rest."""
LARGE_MOVE = 0.5
"""In the target's standard deviations."""
WINDOWS = (1, 2, 4, 8)
"""A slope is measured on all rows, and on the outer half, quarter and eighth."""
STRETCHES = (2, 4, 8, 16, 32)
"""The numbers of equal parts into which a range is cut in turn, to look for a shift."""


class Slope(NamedTuple):
    """The slope of a straight line through some rows."""

    value: float
    error: float
    """Its standard error."""

    @property
    def is_significant(self) -> bool:
        return abs(self.value) > SIGNIFICANT * self.error


@dataclass(frozen=True)
class LinearFit:
    """A ridge regression on the inputs that correlate most with the target.

    Attributes
    ----------
    inputs : ndarray of shape (rows, inputs)
        A sample of the rows.
    chosen : ndarray of shape (chosen,)
        The inputs that it reads.
    slopes, errors : ndarray of shape (inputs,)
        Coefficients and their standard errors, which are 0 and infinite for the other inputs.
    residuals : ndarray of shape (rows,)
    """

    inputs: np.ndarray
    chosen: np.ndarray
    slopes: np.ndarray
    errors: np.ndarray
    residuals: np.ndarray

    @classmethod
    def of(cls, inputs: np.ndarray, target: np.ndarray) -> Self:
        """From `inputs` (rows, inputs), which have no missing values, and `target` (rows,)."""
        step = math.ceil(len(target) / MOST_ROWS)
        inputs = inputs[::step].astype(np.float64)
        target = target[::step] - target[::step].mean(dtype=np.float64)
        rows, width = inputs.shape
        standard, spreads = _standardised(inputs)
        order = np.argsort(-np.abs(target @ standard), kind="stable")
        chosen = order[: min(MOST_INPUTS, rows // ROWS_PER_INPUT)]
        design = standard[:, chosen]

        products = design.T @ design
        inverse = np.linalg.inv(products + RIDGE * rows * np.eye(len(chosen)))
        weights = inverse @ (target @ design)
        residuals = target - design @ weights
        variances = np.diag(inverse @ products @ inverse) * (residuals @ residuals) / (rows - len(chosen))

        slopes = np.zeros(width)
        slopes[chosen] = weights / spreads[chosen]
        errors = np.full(width, np.inf)
        errors[chosen] = np.sqrt(variances.clip(0)) / spreads[chosen]
        return cls(inputs, chosen, slopes, errors, residuals)

    def end_slopes(self, column: int) -> tuple[float, float]:
        """The slopes with which the target leaves the low and the high end of an input's range, or 0 for no trend."""
        values = self.inputs[:, column]
        if not Slope(self.slopes[column], self.errors[column]).is_significant or len(np.unique(values)) < FEWEST_VALUES:
            return 0.0, 0.0
        order = values.argsort(kind="stable")
        values = values[order]
        partial = self.residuals[order] + self.slopes[column] * values
        return _end_slope(values[::-1], partial[::-1]), _end_slope(values, partial)

    def horizons(self, column: int) -> tuple[float, float]:
        """How far below and above an input's range its trend may be followed, in the input's units.

        A line that stands far out of the noise is likely a law, and one that does not is only a tendency of the usual
        rows. So the horizon is the input's spread times the line's signal-to-noise ratio, and one unusual value in a
        noisy table moves a prediction by about as much as the noise does.
        """
        order = self.inputs[:, column].argsort(kind="stable")
        values = self.inputs[order, column]
        residuals = self.residuals[order]
        below, above = self.end_slopes(column)
        return _horizon(values[::-1], residuals[::-1], below), _horizon(values, residuals, above)

    def moves_in_a_period(self, column: int, period: float) -> bool:
        """Whether the target's level differs much between the start of this input's range and one `period` later."""
        values = self.inputs[:, column]
        partial = self.residuals + self.slopes[column] * values
        before = partial[values <= values.max() - period]
        after = partial[values >= values.min() + period]
        if min(len(before), len(after)) < FEWEST_ROWS:
            return False
        error = np.sqrt(before.var() / len(before) + after.var() / len(after))
        return bool(abs(after.mean() - before.mean()) > max(SHIFTED * error, LARGE_MOVE * partial.std()))

    def shifts_along(self, column: int) -> bool:
        """Whether the target's level, or the effect of any input, is unusual in some stretch of this input's range."""
        standard = _standardised(self.inputs[:, self.chosen])[0]
        effects = self.residuals[:, None] * np.column_stack([np.ones(len(standard)), standard])
        if column in self.chosen:  # the fit has taken this input's own straight line out of the residuals
            own = self.inputs[:, column]
            effects[:, 0] += self.slopes[column] * (own - own.mean())
        effects = effects[self.inputs[:, column].argsort(kind="stable")]
        for count in STRETCHES:
            for stretch in np.array_split(effects, min(count, len(effects))):
                # The larger of two estimates, so that neither one outlier nor a run without the rare class counts.
                variances = np.maximum(len(stretch) * effects.var(axis=0), np.square(stretch).sum(axis=0))
                if (np.abs(stretch.sum(axis=0)) > SHIFTED * np.sqrt(variances)).any():
                    return True
        return False


def _standardised(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With the spreads that they were divided by."""
    spreads = np.where(np.ptp(inputs, axis=0) > 0, inputs.std(axis=0), 1)
    return (inputs - inputs.mean(axis=0)) / spreads, spreads


def _end_slope(x: np.ndarray, y: np.ndarray) -> float:
    """At the last of the sorted `x`: that of the widest window which no narrower one contradicts (Lepski's rule)."""
    slopes = [_slope(x[-size:], y[-size:]) for size in _window_sizes(len(x))]
    for position, slope in enumerate(slopes):
        narrower = slopes[position + 1 :]
        if all(abs(slope.value - other.value) <= DIFFERENT * other.error for other in narrower):
            # The last stretch of a wave is steady too, so a wide window must show the same direction.
            is_lasting = any(wide.is_significant and wide.value * slope.value > 0 for wide in slopes[:2])
            return slope.value if slope.is_significant and is_lasting else 0.0
    return 0.0


def _window_sizes(rows: int) -> list[int]:
    """From the widest to the narrowest."""
    return [rows // parts for parts in WINDOWS if rows // parts >= FEWEST_ROWS]


def _horizon(x: np.ndarray, residuals: np.ndarray, slope: float) -> float:
    """How far a line with this slope may be followed beyond the last of the sorted `x`."""
    if not slope:
        return 0.0
    sizes = _window_sizes(len(x))
    spread = max(_spread(x[-size:]) for size in sizes)  # in a long tail, the outer rows spread most
    noise_at_end = max(np.mean(residuals[-sizes[-1] :] ** 2), np.finfo(np.float32).tiny)
    return float(spread * (slope * spread) ** 2 / noise_at_end)


def _spread(x: np.ndarray) -> float:
    """The standard deviation or, where values are spread evenly as dates are, the wider interquartile range."""
    lower, upper = np.quantile(x, [0.25, 0.75])
    return max(x.std(), upper - lower)


def _slope(x: np.ndarray, y: np.ndarray) -> Slope:
    """By least squares. Its error comes from the steps between bins, since a random walk would fool the usual one."""
    edges = np.linspace(0, len(x), BINS + 1).astype(int)
    x_steps = np.diff(np.add.reduceat(x - x[0], edges[:-1]) / np.diff(edges))
    y_steps = np.diff(np.add.reduceat(y, edges[:-1]) / np.diff(edges))
    if not x_steps.any():
        return Slope(0.0, np.inf)
    centred = x - x.mean()
    value = centred @ y / (centred @ centred)
    misses = y_steps - value * x_steps
    return Slope(float(value), float(np.sqrt(misses @ misses / (BINS - 2) / (x_steps @ x_steps))))
