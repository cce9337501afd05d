"""The first step: from a parsed table to encoded training and validation rows."""

import warnings
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from evoensemble.data.background import Background
from evoensemble.data.dataset import Dataset
from evoensemble.data.parsing.cells import Column
from evoensemble.data.positive_class import default_positive
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.rows import Rows, Splits
from evoensemble.data.screening.restated import bears_name, can_predict, find_restatements
from evoensemble.data.screening.wild_targets import find_wild_targets
from evoensemble.data.targets import Target
from evoensemble.storage.records import Description
from evoensemble.utils.errors import listed
from evoensemble.utils.seeds import stream


def prepare(dataset: Dataset, seed: int, *, validation: float = 0, scale: bool = True) -> Splits:
    """Hold out the validation rows, and fit the preprocessing to the others.

    Parameters
    ----------
    dataset : Dataset
        Without any test rows.
    seed : int
    validation : float
        A fraction of the rows, or a count.
    scale : bool
        Whether numbers are standardised. Networks from elsewhere need them as they are.
    """
    screened = screen(dataset)
    for note in screened.notes[len(dataset.notes) :]:
        warnings.warn(note, stacklevel=1)
    dataset = screened.with_copies_grouped()
    fold = dataset.splitter.holdout(validation, stream(seed, "validation"))
    train = dataset.take(fold.train)
    # With times, the validation rows may bring a new category or a new level, which the refit needs its inputs to show.
    seen = train if dataset.times is None else dataset
    preprocessing = Preprocessing.fit(dataset.schema, seen.values, scale=scale, times=seen.times)
    target = train.encoding()
    if scale:
        preprocessing = preprocessing.with_dates_judged(seen.values, target.encode(seen.labels), target.outputs)
    description = {"preprocessing": preprocessing.content(), **target.content(), "target": dataset.target}
    description["background"] = Background.fit(preprocessing, seen.values, seen.weights).strata
    if len(dataset.classes) == 2:
        description["positive"] = default_positive(dataset.classes, dataset.labels, dataset.weights)
    return Splits(
        description=cast(Description, description),
        train=encode(train, preprocessing, target),
        validation=encode(dataset.take(fold.test), preprocessing, target),
    )


def screen(dataset: Dataset) -> Dataset:
    """Leave out wild targets and the columns that restate the target, and add a note on each.

    This reads labels to change the model, so `dataset` must hold no test row. A caller that shows the notes itself
    may screen first, and `prepare` then does not repeat it.
    """
    if dataset.is_screened or dataset.follows_protocol:
        return dataset
    return replace(_without_restatements(without_wild_targets(dataset)), is_screened=True)


def without_wild_targets(dataset: Dataset, beside: Dataset | None = None) -> Dataset:
    """`beside` has further rows to judge these by, as test rows are judged beside the training rows."""
    if dataset.classes or dataset.follows_protocol:
        return dataset
    parts = [dataset] if beside is None else [dataset, beside]
    values = pd.concat([part.values for part in parts])
    is_wild = find_wild_targets(values, np.concatenate([part.labels for part in parts]))[: len(dataset)]
    if not is_wild.any():
        return dataset
    tame = dataset.take(np.flatnonzero(~is_wild))
    rows = "1 row is" if is_wild.sum() == 1 else f"{is_wild.sum()} rows are"
    wild = listed([f"{value:.8g}" for value in np.unique(dataset.labels[is_wild])])
    note = (
        f"{rows} left out{' of the test rows' if beside else ''} for a target far beyond all others: {wild}. If "
        "that is a true value, give the target's logarithm."
    )
    return replace(tame, notes=(*dataset.notes, note))


def _without_restatements(dataset: Dataset) -> Dataset:
    untyped = [name for name in dataset.values if name not in dataset.typed_columns]
    names = find_restatements(dataset.values[untyped], dataset.labels, dataset.target)
    others = dataset.values.drop(columns=names)
    if not names or others.empty:
        return dataset
    # Where nothing else predicts the target, it may simply follow from this column, as a tariff's price does.
    if not any(bears_name(name, dataset.target) for name in names) and not can_predict(others, dataset.labels):
        note = (
            f"The target follows exactly from {listed([repr(name) for name in names])}, and from no other column. If "
            "that is only known once the target is, set it to ignore in `types`."
        )
        return replace(dataset, notes=(*dataset.notes, note))
    schema = dataset.schema
    for name in names:
        schema = schema.with_column(Column(name, "ignore", reason="it restates the target"))
    notes = [
        f"Column {name!r} is left out (it restates the target). If new rows will have it before their target is "
        "known, give its kind in `types` to keep it."
        for name in names
    ]
    return replace(dataset, schema=schema, values=others, notes=(*dataset.notes, *notes))


def encode(dataset: Dataset, preprocessing: Preprocessing, target: Target) -> Rows:
    """The rows as members read them."""
    return Rows(
        features=preprocessing.encode(dataset.values),
        labels=target.encode(dataset.labels),
        target=target,
        numbers=dataset.numbers,
        groups=dataset.groups,
        times=dataset.times,
        columns=preprocessing.columns(dataset.values),
        levels=preprocessing.levels,
        weights=dataset.weights,
    )
