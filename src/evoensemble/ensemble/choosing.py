"""From an algorithm's answer to an ensemble of one size, by the selection rows alone."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from evoensemble.ensemble.combiners.stack import Stack
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.selection import Choice, Selection
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import lacking


@dataclass(frozen=True)
class Curve:
    """Teams of several sizes. Those of one size are averaged."""

    teams: np.ndarray

    @cached_property
    def _size_of_each(self) -> np.ndarray:
        return self.teams.sum(axis=1)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.unique(self._size_of_each).astype(int)

    def of_size(self, size: int) -> np.ndarray:
        return self.teams[self._size_of_each == size]

    def average(self, values: np.ndarray) -> np.ndarray:
        """(sizes,) means of `values` (teams,)."""
        _, position, count = np.unique(self._size_of_each, return_inverse=True, return_counts=True)
        return (np.bincount(position, values) / count).round(12)


@dataclass(frozen=True)
class Ensemble:
    size: int
    combiner: Combiner | None
    """None where the algorithm gives no one team."""
    curve: Curve | None = None
    selection_scores: np.ndarray | None = None
    """(sizes,) along the curve."""
    details: dict[str, Any] = field(default_factory=dict)
    score: float | None = None
    """The selection score, if the algorithm gave it."""


def spaced_sizes(largest: int, count: float) -> np.ndarray:
    """Every size up to `largest` or, if that is more than `count`, fewer that are ever further apart."""
    if largest <= count:
        return np.arange(1, largest + 1)
    return np.unique(np.geomspace(1, largest, max(2, int(count))).round().astype(int))


def choose(selection: Selection, algorithm: Plugin, size: float | None = None) -> Ensemble:
    """`size` is a count, a fraction of the pool, or None for the best on the selection rows."""
    choice = _checked(algorithm(selection), algorithm, len(selection))
    if choice.weights is not None:
        if size is not None:
            raise algorithm.fault("gives one ensemble and no order, so `size` cannot apply to it")
        given = np.asarray(choice.weights, np.float64), selection.ballots
        combiner = choice.combiner or (Combiner(*given) if choice.stack is None else Stack(*given, stack=choice.stack))
        if need := lacking(combiner, selection.offers):
            raise algorithm.fault(f"returned a {combiner.kind}, which needs {need}, and this task has none")
        if not combiner.is_built_in and selection.outputs is None:
            raise algorithm.fault(
                f"returned the combiner {combiner.kind!r}, but episodes are played by compiled code, which cannot "
                "call it. Return `weights` alone"
            )
        return Ensemble(int(np.count_nonzero(combiner.weights)), combiner, details=choice.details, score=choice.score)

    wanted = max(1, round(size * len(selection))) if isinstance(size, float) else size or choice.size
    if choice.order is not None:
        sizes = spaced_sizes(len(choice.order), math.sqrt(selection.budget))
        sizes = sizes if wanted is None else np.union1d(sizes, [min(wanted, len(choice.order))])
        curve = Curve(np.eye(len(selection))[choice.order].cumsum(axis=0)[sizes - 1])
    else:
        curve = Curve(np.asarray(choice.samples if choice.teams is None else choice.teams, np.float64))
    sizes, scores = curve.sizes, curve.average(selection.scores(curve.teams))
    if wanted is None:
        best = min(sizes[scores == scores.max()], key=lambda tied: selection.losses(curve.of_size(tied)).mean())
    else:
        best = sizes[np.abs(sizes - wanted).argmin()]
    team = None if choice.samples is not None else Combiner(curve.of_size(best)[0], selection.ballots)
    return Ensemble(int(best), team, curve, scores, choice.details)


def _checked(choice: object, algorithm: Plugin, members: int) -> Choice:
    if not isinstance(choice, Choice):
        raise algorithm.fault(f"returned {type(choice).__name__}, not a Choice such as Choice(weights=...)")
    given = [name for name in ("weights", "order", "teams", "samples") if getattr(choice, name) is not None]
    if len(given) != 1:
        raise algorithm.fault("must give its Choice exactly one of weights, order, teams and samples")
    for extra in ("stack", "combiner"):
        if getattr(choice, extra) is not None and choice.weights is None:
            raise algorithm.fault(f"returned a {extra}, which goes only with `weights`")
    name, values = given[0], np.asarray(getattr(choice, given[0]))
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise algorithm.fault(f"returned {name} with NaN, an infinity, or something that is not a number")
    if name == "order":
        if (
            values.ndim != 1
            or values.dtype.kind not in "iu"
            or not len(values)
            or not np.isin(values, range(members)).all()
        ):
            raise algorithm.fault(f"returned an order that is not a list of positions from 0 to {members - 1}")
    elif values.ndim != (1 if name == "weights" else 2) or values.shape[-1] != members or not values.size:
        raise algorithm.fault(f"returned {name} of shape {values.shape} for a pool of {members} members")
    elif (values < 0).any() or not values.any(axis=-1).all():
        raise algorithm.fault(f"returned {name} that are negative, or all zero")
    elif name != "weights" and values.dtype.kind == "f" and (values % 1).any():
        raise algorithm.fault(f"returned {name} with weights that are not whole numbers")
    return choice
