"""The parts of a split, as the jobs of one pool count them."""

from collections.abc import Mapping
from typing import Any

from evoensemble.data.class_weights import with_class_weights
from evoensemble.data.rows import Rows, Splits
from evoensemble.storage.job import Job
from evoensemble.storage.records import Description


def load_splits(job: Job, description: Description) -> Splits:
    """The training and the validation rows, without the test rows."""
    train = Rows.load(job.split.rows("train"))
    validation = Rows.load(job.split.rows("validation"))
    return Splits(description, train=train, validation=validation)


def weighed_rows(job: Job, part: str, description: Mapping[str, Any]) -> Rows:
    """One part of the split, with any class weights in the `description` of a pool, or in a baseline's settings."""
    return with_class_weights(Rows.load(job.split.rows(part)), description.get("class_weight"))
