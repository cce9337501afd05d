"""`prepare`, for a table."""

import hashlib
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from evoensemble.data.builtin import load_builtin
from evoensemble.data.dataset import Dataset, read_dataset
from evoensemble.data.leaving_out import screen, without_outlying_targets
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.rows import Rows, Splits
from evoensemble.data.sources import Split, TableSource
from evoensemble.data.splits import SetAside, split_off_test
from evoensemble.fit.prepare import encode, prepare
from evoensemble.storage.job import Job
from evoensemble.storage.records import Description, Facts
from evoensemble.storage.spreadsheet import write_csv
from evoensemble.utils.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudySplits(Splits):
    test: Rows
    notes: tuple[str, ...] = ()
    """On what was left out of this split, beyond what the data set's own notes say."""


def prepare_study_splits(dataset: Dataset, split: Split, seed: int, set_aside: SetAside = None) -> StudySplits:
    """Set the test rows aside, prepare the others as any fit does, and encode the test rows in the same way."""
    rest, test = split_off_test(dataset, split, seed, set_aside)
    test = without_outlying_targets(test, beside=rest)  # one of them would drown the differences between all methods
    rest = screen(rest)
    notes = rest.notes[len(dataset.notes) :] + test.notes[len(dataset.notes) :]
    validation = split.validation
    if validation < 1:  # a fraction of the whole table, which includes its test rows
        row_count = len(rest) if split.test_file else len(dataset)
        validation = math.ceil(round(validation * row_count, 6))  # rounded, or 0.1 of 30 rows would be 4
    splits = prepare(rest, seed, validation=validation)
    preprocessing = Preprocessing.from_content(splits.description["preprocessing"])
    if split.test_file:
        preprocessing.transform(test.values)  # for its warnings
    return StudySplits(**vars(splits), test=encode(test, preprocessing, splits.train.target), notes=notes)


def run(job: Job) -> tuple[Description, Facts]:
    """Write the parts of one split, and the list of their rows."""
    settings = job.settings
    split = Split(**settings["split"])
    dataset = _read(job, split)
    notes = [dataset.choice, *dataset.notes] if dataset.choice else list(dataset.notes)
    _log(notes)  # before the split, whose failure they may explain
    prepared = prepare_study_splits(dataset, split, job.seed, settings["set_aside"])
    _log(prepared.notes)

    parts = {"train": prepared.train, "validation": prepared.validation, "test": prepared.test}
    for part, rows in parts.items():
        rows.save(job.split.rows(part))
    listing = pd.concat(pd.DataFrame({"row": rows.row_ids, "part": part}) for part, rows in parts.items())
    write_csv(job.split.listing, listing.sort_values("row"))

    facts = Facts(
        rows={part: len(rows) for part, rows in parts.items()},
        notes=[*notes, *prepared.notes],
        checksums=settings["files"] or {settings["builtin"]: settings.get("bundled") or _checksum(dataset)},
    )
    return prepared.description, facts


def _read(job: Job, split: Split) -> Dataset:
    """The data set, if it is still the one that the run was planned for."""
    settings = job.settings
    if "table" in settings:
        dataset = read_dataset(TableSource(**settings["table"]), split)
    else:
        file = str(job.inputs[0]) if job.inputs else settings["path"]  # a download, or a local copy
        dataset = load_builtin(settings["builtin"], file, split, settings["kind"])
    for path in settings["files"]:
        job.check_file(path)
    if dataset.task != settings["kind"]:
        raise UserError(
            f"This run was planned for {settings['kind']}, but the target calls for {dataset.task}. Set `task`."
        )
    return dataset


def _log(notes: Sequence[str]) -> None:
    for note in notes:
        log.warning(note)


def _checksum(dataset: Dataset) -> str:
    """Of the values and labels, for a data set that has no file of its own."""
    table = dataset.values.assign(**{" label": dataset.labels})  # no column's name starts with a space
    row_hashes = pd.util.hash_pandas_object(table, index=False)
    return hashlib.sha256(row_hashes.to_numpy()).hexdigest()
