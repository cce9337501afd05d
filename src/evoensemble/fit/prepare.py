"""The first step: from a parsed table to encoded training and validation rows."""

import warnings
from typing import cast

from evoensemble.data.background import Background
from evoensemble.data.dataset import Dataset
from evoensemble.data.leaving_out import screen
from evoensemble.data.positive_class import default_positive
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.rows import Rows, Splits
from evoensemble.data.targets import Target
from evoensemble.storage.records import Description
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


def encode(dataset: Dataset, preprocessing: Preprocessing, target: Target) -> Rows:
    """The rows as members read them."""
    return Rows(
        features=preprocessing.encode(dataset.values),
        labels=target.encode(dataset.labels),
        target=target,
        row_ids=dataset.row_ids,
        groups=dataset.groups,
        times=dataset.times,
        columns=preprocessing.columns(dataset.values),
        levels=preprocessing.levels,
        weights=dataset.weights,
    )
