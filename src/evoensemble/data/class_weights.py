"""A weight for each class, as a weight for each row."""

import difflib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.data.targets import Classes
from evoensemble.data.weights import evened, or_ones
from evoensemble.utils.errors import UserError, suggest

SLIP_SIMILARITY = 0.75
TRUTHS = {"true": ("true", "yes", "on"), "false": ("false", "no", "off")}
"""YAML reads each of these words as a boolean, even as a key."""


def class_weights(given: Mapping[str, float], classes: Sequence[str]) -> np.ndarray:
    """(classes,), with 1 for any that is not named.

    A name may be of a class that these rows lack, as a fold may. But one that is nearly that of a class with no
    weight is a slip, and is refused.
    """
    weights = np.ones(len(classes))
    names_by_place: dict[int, str] = {}
    absent = []
    for name, weight in given.items():
        place = _place(name, classes)
        if place is None:
            absent.append(name)
        elif names_by_place.setdefault(place, name) != name:
            raise UserError(f"class_weight: {names_by_place[place]!r} and {name!r} name the same class. Remove one.")
        else:
            weights[place] = weight
    unweighted = [name for place, name in enumerate(classes) if place not in names_by_place]
    for name in absent:
        _check_absent(name, unweighted)
    return weights


def _check_absent(name: str, unweighted: Sequence[str]) -> None:
    # Classes such as `grade 1` and `grade 2` are alike by design.
    candidates = [] if any(character.isdigit() for character in name) else unweighted
    if slips := difflib.get_close_matches(name, candidates, n=1, cutoff=SLIP_SIMILARITY):
        raise UserError(f"class_weight: {name!r} is not a class of the target. Did you mean {slips[0]!r}?")
    if unweighted:
        warnings.warn(f"class_weight: no row is of the class {name!r}, so its weight has no effect.", stacklevel=2)


def with_balanced_classes(rows: Rows) -> Rows:
    """With weights under which each class counts the same in all."""
    return replace(rows, weights=evened(rows.labels, or_ones(rows.weights, len(rows))))


def with_class_weights(rows: Rows, class_weight: str | Mapping[Any, float] | None) -> Rows:
    """The rows as they are, unless the setting `class_weight` is a mapping."""
    if not isinstance(class_weight, Mapping) or not isinstance(rows.target, Classes):
        return rows
    factors = class_weights(class_weight, rows.target.classes)[rows.labels]
    return replace(rows, weights=or_ones(rows.weights, len(rows)) * factors)


def _place(name: str, classes: Sequence[str]) -> int | None:
    if name in classes:
        return classes.index(name)
    import pandas as pd  # a job that evolves has no other use for it

    from evoensemble.data.parsing.labels import respelt

    (spelt,) = respelt(pd.Series([name], dtype="str"), classes)
    words = spelt.casefold(), *TRUTHS.get(name.casefold(), ())
    found = [place for place, known in enumerate(classes) if known.casefold() in words]
    if len(found) > 1:
        raise UserError(f"class_weight: {name!r} could mean several classes. {suggest(name, classes)}")
    return found[0] if found else None
