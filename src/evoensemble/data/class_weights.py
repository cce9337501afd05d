"""A weight for each class, as a weight for each row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.data.targets import Classes
from evoensemble.data.weights import or_ones
from evoensemble.utils.errors import UserError, suggest

TRUTHS = {"true": ("true", "yes", "on"), "false": ("false", "no", "off")}
"""YAML reads each of these words as a boolean, even as a key."""


def class_weights(given: Mapping[str, float], classes: Sequence[str]) -> np.ndarray:
    """(classes,), with 1 for any that is not named."""
    weights, named = np.ones(len(classes)), dict[int, str]()
    for name, weight in given.items():
        place = _place(name, classes)
        if named.setdefault(place, name) != name:
            raise UserError(f"class_weight: {named[place]!r} and {name!r} name the same class. Remove one.")
        weights[place] = weight
    return weights


def with_class_weights(rows: Rows, class_weight: str | Mapping[str, float] | None) -> Rows:
    """The rows as they are, unless the setting `class_weight` is a mapping."""
    if not isinstance(class_weight, Mapping) or not isinstance(rows.target, Classes):
        return rows
    factors = class_weights(class_weight, rows.target.classes)[rows.labels]
    return replace(rows, weights=or_ones(rows.weights, len(rows)) * factors)


def _place(name: str, classes: Sequence[str]) -> int:
    if name in classes:
        return classes.index(name)
    import pandas as pd  # a job that evolves has no other use for it

    from evoensemble.data.parsing.labels import respelt

    (spelt,) = respelt(pd.Series([name], dtype="str"), classes)
    words = spelt.casefold(), *TRUTHS.get(name.casefold(), ())
    found = [place for place, known in enumerate(classes) if known.casefold() in words]
    if len(found) != 1:
        raise UserError(f"class_weight: {name!r} is not a class of the target. {suggest(name, classes)}")
    return found[0]
