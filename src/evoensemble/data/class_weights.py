"""The setting `class_weight`: a weight for each class, turned into a weight for each row."""

import difflib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.data.targets import ClassificationTarget
from evoensemble.data.weights import class_balanced, or_ones
from evoensemble.utils.errors import UserError, suggest

TYPO_SIMILARITY = 0.75
"""A name that is this similar to a class, by `difflib`'s measure, is taken for a misspelling of it."""
YAML_BOOLEANS = {"true": ("true", "yes", "on"), "false": ("false", "no", "off")}
"""YAML reads each of these words as a boolean, even as a key."""


def with_balanced_classes(rows: Rows) -> Rows:
    """The rows, with weights under which each class counts the same in all."""
    return replace(rows, weights=class_balanced(rows.labels, or_ones(rows.weights, len(rows))))


def with_class_weights(rows: Rows, class_weight: str | Mapping[Any, float] | None) -> Rows:
    """The rows, with each one's weight times that of its class. Unless `class_weight` is a mapping, nothing changes."""
    if not isinstance(class_weight, Mapping) or not isinstance(rows.target, ClassificationTarget):
        return rows
    factors = class_weights(class_weight, rows.target.classes)[rows.labels]
    return replace(rows, weights=or_ones(rows.weights, len(rows)) * factors)


def class_weights(given: Mapping[str, float], classes: Sequence[str]) -> np.ndarray:
    """Match the user's weights to the classes.

    A name may be that of a class which these rows lack, as a fold may. But one that is nearly that of a class with no
    weight is a typo, and is refused.

    Returns
    -------
    ndarray of shape (classes,)
        With 1 for each class that is not named.
    """
    weights = np.ones(len(classes))
    name_by_position: dict[int, str] = {}
    absent = []
    for name, weight in given.items():
        position = _position_of(name, classes)
        if position is None:
            absent.append(name)
        elif position in name_by_position:
            earlier = name_by_position[position]
            raise UserError(f"class_weight: {earlier!r} and {name!r} name the same class. Remove one.")
        else:
            name_by_position[position] = name
            weights[position] = weight
    unweighted = [name for position, name in enumerate(classes) if position not in name_by_position]
    for name in absent:
        _check_absent(name, unweighted)
    return weights


def _position_of(name: str, classes: Sequence[str]) -> int | None:
    """Of the class that has this name, in any letter case or spelling of a number or a boolean."""
    if name in classes:
        return classes.index(name)
    import pandas as pd  # a job that evolves has no other use for it

    from evoensemble.data.parsing.labels import respelt

    (as_a_class,) = respelt(pd.Series([name], dtype="str"), classes)
    spellings = [as_a_class.casefold(), *YAML_BOOLEANS.get(name.casefold(), ())]
    found = [position for position, known in enumerate(classes) if known.casefold() in spellings]
    if len(found) > 1:
        raise UserError(f"class_weight: {name!r} could mean several classes. {suggest(name, classes)}")
    return found[0] if found else None


def _check_absent(name: str, unweighted: Sequence[str]) -> None:
    has_digits = any(character.isdigit() for character in name)  # `grade 1` and `grade 2` are alike by design
    similar = [] if has_digits else difflib.get_close_matches(name, unweighted, n=1, cutoff=TYPO_SIMILARITY)
    if similar:
        raise UserError(f"class_weight: {name!r} is not a class of the target. Did you mean {similar[0]!r}?")
    if unweighted:
        warnings.warn(f"class_weight: no row is of the class {name!r}, so its weight has no effect.", stacklevel=2)
