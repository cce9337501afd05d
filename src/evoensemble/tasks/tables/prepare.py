"""`prepare`, for a table."""

import hashlib
import logging
from typing import cast

import pandas as pd

from evoensemble.data.builtin import load_builtin
from evoensemble.data.dataset import read_dataset
from evoensemble.data.sources import Split, TableSource
from evoensemble.data.splits import prepare
from evoensemble.storage.job import Job
from evoensemble.storage.records import Description, Facts
from evoensemble.storage.spreadsheet import write_csv
from evoensemble.utils.errors import UserError

log = logging.getLogger(__name__)


def run(job: Job) -> tuple[Description, Facts]:
    settings, split = job.settings, Split(**job.settings["split"])
    if "table" in settings:
        dataset = read_dataset(TableSource(**settings["table"]), split)
    else:
        dataset = load_builtin(settings["builtin"], settings["path"], split, settings["kind"])
    for path in settings["files"]:
        job.check_file(path)
    if dataset.task != settings["kind"]:
        raise UserError(
            f"This run was planned for {settings['kind']}, but the target calls for {dataset.task}. Set `task`."
        )
    for note in (notes := [*filter(None, [dataset.choice]), *dataset.notes]):
        log.warning(note)
    prepared = prepare(dataset, split, job.seed, settings["set_aside"])
    parts = {"train": prepared.train, "validation": prepared.validation, "test": prepared.test}
    for part, rows in parts.items():
        rows.save(job.split.rows(part))
    listing = pd.concat(pd.DataFrame({"row": rows.numbers, "part": part}) for part, rows in parts.items())
    write_csv(job.split.listing, listing.sort_values("row"))
    content = hashlib.sha256(
        pd.util.hash_pandas_object(dataset.values.assign(**{" label": dataset.labels}), index=False).to_numpy()
    )
    checksums = settings["files"] or {
        settings["builtin"]: settings["bundled"] if settings.get("bundled") else content.hexdigest()
    }
    facts = Facts(rows={part: len(rows) for part, rows in parts.items()}, notes=notes, checksums=checksums)
    model = {"preprocessing": prepared.preprocessing.content(), **vars(prepared.train.target), "target": dataset.target}
    return cast(Description, model), facts
