"""The first step: from a parsed table to encoded training and validation rows."""

from typing import cast

from evoensemble.data.dataset import Dataset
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
    dataset = dataset.with_copies_grouped()
    fold = dataset.splitter.holdout(validation, stream(seed, "validation"))
    train = dataset.take(fold.train)
    preprocessing = Preprocessing.fit(dataset.schema, train.values, scale=scale)
    target = train.encoding()
    description = {"preprocessing": preprocessing.content(), **vars(target), "target": dataset.target}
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
        numbers=dataset.numbers,
        groups=dataset.groups,
        times=dataset.times,
        columns=preprocessing.columns(dataset.values),
        levels=preprocessing.levels,
        weights=dataset.weights,
    )
