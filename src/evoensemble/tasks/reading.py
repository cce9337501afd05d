"""From an entry of a study's `data` to its task."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from evoensemble.data.catalogue import BUILT_IN
from evoensemble.data.sources import Split, TableSource, TaskName
from evoensemble.metrics.base import Metric
from evoensemble.tasks.base import TaskKind
from evoensemble.tasks.control.kind import Control
from evoensemble.tasks.tables.kinds import Classification, Regression, TableKind
from evoensemble.utils.catalogue import TASKS
from evoensemble.utils.checking import Checker, at
from evoensemble.utils.costs import Size
from evoensemble.utils.errors import UserError, suggest
from evoensemble.utils.files import checksum, digest, read_json, write_json
from evoensemble.utils.plugins import find

STUDY_KEYS = ("label", "split", "metric")
"""The keys of an entry that the study reads, and not the task."""
NO_FILE = "there is no file {!r}. Paths start from the working directory."
LONGEST_LABEL = 60
CACHE = Path(".snakemake", "evoensemble-tasks")
"""Holds each table's task and size, so that planning parses a table only the first time that it meets it."""
MOST_MEASURED_BYTES = 30e6
DATA_CODE = Path(__file__).parents[1] / "data"
DETECTION_CODE = (DATA_CODE / "parsing" / "target_column.py", DATA_CODE / "screening" / "ordered_target.py")
"""An edit to these files may change which task a table is found to have."""


class UnreadTable(Classification):
    """Stands in for an entry with a mistake, so that the rest of the study can still be checked.

    It takes whatever either kind of table would, so that one mistake gives one message.
    """

    baselines: ClassVar = Regression.baselines | Classification.baselines
    learner = None

    def read_metric(self, check: Checker, asked: Any, where: str) -> Metric:
        return super().read_metric(check, None, where)


def read_task(check: Checker, entry: dict[str, Any], where: str, split: Split, split_at: str) -> TaskKind:
    """The task of one entry of `data`.

    Parameters
    ----------
    check : Checker
        It is told of any mistakes.
    entry : dict
        With `gym`, with the `name` of a built-in data set, or with the `path` of a table.
    where, split_at : str
        The dotted paths of the entry and of its split.
    split : Split
    """
    if "gym" in entry:
        return Control(check, entry, where)
    if _lacks_test_file(split):
        check.add(at(split_at, "test_file"), NO_FILE.format(split.test_file))
    if "name" in entry:
        if split.test_file:
            check.add(at(split_at, "test_file"), "it needs a table of your own as `data`. Remove it.")
        task = _built_in_task(check, entry, where, split)
    else:
        task = _file_task(check, entry, where, split)
    # The stand-in's label differs from any other entry's, or it would be reported as occurring twice.
    return task or UnreadTable(re.sub(r"\W", "", where)[-LONGEST_LABEL:], split=split)


def _lacks_test_file(split: Split) -> bool:
    return bool(split.test_file and not Path(split.test_file).is_file())


def _built_in_task(check: Checker, entry: dict[str, Any], where: str, split: Split) -> TableKind | None:
    annotations = dict.fromkeys(("name", *STUDY_KEYS), Any) | {"task": TaskName | None}
    given = check.values(entry, annotations, where)
    name = str(given["name"])
    if name not in BUILT_IN:
        hint = f"For a file, write {{path: {name}, target: COLUMN}}." if "." in name else suggest(name, BUILT_IN)
        check.add(where, f"{name!r} is not a built-in data set. {hint}")
        return None
    kind = find(TASKS[given.get("task") or BUILT_IN[name].task])
    return kind(label=name, source=name, split=split)


def _file_task(check: Checker, entry: dict[str, Any], where: str, split: Split) -> TableKind | None:
    table = check.build(TableSource, entry, where, others=STUDY_KEYS)
    if table is None:
        return None
    if not Path(table.path).is_file():
        check.add(at(where, "path"), NO_FILE.format(table.path))
        return None
    if _lacks_test_file(split):
        return None
    with check.catching(where):
        name = table.task
        if not name:
            name, note = _detected_task(table, split)
            if note:
                check.notes.append(note)
        task = find(TASKS[name])(label=_label_of(table.path), source=table, split=split)
        if size := _measured_size(replace(table, task=name), split):
            task.set_size(size)
        return task
    return None


def _label_of(path: str) -> str:
    """A file's name without its suffixes, made safe for a folder."""
    stem = Path(path).name.split(".")[0]
    return re.sub(r"[^A-Za-z0-9-]", "_", stem).strip("_-")[:LONGEST_LABEL] or "table"


def _detected_task(table: TableSource, split: Split) -> tuple[TaskName, str]:
    """The task that the target calls for, and any note on how that was decided."""
    checksums = [checksum(path) for path in (*DETECTION_CODE, table.path, split.test_file) if path]
    cached = CACHE / f"{digest([repr(table), repr(split), *checksums])}.json"
    with suppress(OSError, ValueError):
        name, note = read_json(cached)
        return name, note
    from evoensemble.data.dataset import detect_task  # not at the top: pandas is slow to import

    found = detect_task(table, split)
    write_json(cached, found)
    return found


def _measured_size(table: TableSource, split: Split) -> Size | None:
    """None for a large file, and for one with a fault: the job `prepare` reads those, and reports the fault."""
    if Path(table.path).stat().st_size > MOST_MEASURED_BYTES:
        return None
    cached = CACHE / f"{digest(['size', repr(table), repr(split), checksum(table.path)])}.json"
    with suppress(OSError, ValueError):
        return Size(*read_json(cached))
    from evoensemble.data.dataset import read_dataset
    from evoensemble.data.preprocessing import Preprocessing

    with suppress(UserError), warnings.catch_warnings(action="ignore"):
        dataset = read_dataset(table, split)
        first_row = Preprocessing.fit(dataset.schema, dataset.values).encode(dataset.values.iloc[:1])
        size = Size(rows=len(dataset), features=first_row.shape[1], outputs=len(dataset.classes) or 1)
        write_json(cached, size)
        return size
    return None
