"""From an entry of `data` to its task. After a mistake, a stand-in lets checking go on."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, cast

from evoensemble.data.catalogue import BUILT_IN
from evoensemble.data.sources import Split, TableSource, TaskName
from evoensemble.metrics.base import Metric
from evoensemble.tasks.base import TaskKind
from evoensemble.tasks.classification.kind import Classification
from evoensemble.tasks.control.kind import Control
from evoensemble.tasks.regression.kind import Regression
from evoensemble.utils.catalogue import TASKS
from evoensemble.utils.checking import Checker, at
from evoensemble.utils.costs import Size
from evoensemble.utils.errors import UserError, suggest
from evoensemble.utils.files import checksum, digest, read_json, write_json
from evoensemble.utils.plugins import find

SHARED = ("label", "split", "metric")
NO_FILE = "there is no file {!r}. Paths start from the working directory."
DETECTED = Path(".snakemake", "evoensemble-tasks")
MOST_MEASURED_BYTES = 30e6
DATA_CODE = Path(__file__).parents[1] / "data"
RULES = (DATA_CODE / "parsing" / "target_column.py", DATA_CODE / "screening" / "ordered_target.py")
"""An edit to them may change which task a table is found to have."""


class Unread(Classification):
    """The stand-in. It takes whatever either kind of table would, so that one mistake gives one message."""

    baselines: ClassVar = Regression.baselines | Classification.baselines
    learner = None

    def read_metric(self, check: Checker, asked: Any, where: str) -> Metric:
        return super().read_metric(check, None, where)


def read_task(check: Checker, entry: dict[str, Any], where: str, split: Split, split_at: str) -> TaskKind:
    if "gym" in entry:
        return Control(check, entry, where)
    if lacks_test_file := bool(split.test_file and not Path(split.test_file).is_file()):
        check.add(at(split_at, "test_file"), NO_FILE.format(split.test_file))
    if "name" in entry:
        given = check.values(entry, dict.fromkeys(("name", *SHARED), Any) | {"task": TaskName | None}, where)
        name = str(given["name"])
        if split.test_file:
            check.add(at(split_at, "test_file"), "it needs a table of your own as `data`. Remove it.")
        if name in BUILT_IN:
            return find(TASKS[given.get("task") or BUILT_IN[name].task])(name, name, split)
        hint = f"For a file, write {{path: {name}, target: COLUMN}}." if "." in name else suggest(name, BUILT_IN)
        check.add(where, f"{name!r} is not a built-in data set. {hint}")
    elif table := check.build(TableSource, entry, where, others=SHARED):
        label = re.sub(r"[^A-Za-z0-9-]", "_", Path(table.path).name.split(".")[0]).strip("_-")[:60] or "table"
        if not Path(table.path).is_file():
            check.add(at(where, "path"), NO_FILE.format(table.path))
        elif not lacks_test_file:
            with check.catching(where):
                task, choice = (table.task, "") if table.task else _detected(table, split)
                check.notes += [choice] if choice and choice not in check.notes else []
                kind = find(TASKS[task])(label, table, split)
                if size := _measured(replace(table, task=cast(TaskName, task)), split):
                    kind.measured(size)
                return kind
    return Unread(re.sub(r"\W", "", where)[-60:], split=split)


def _detected(table: TableSource, split: Split) -> tuple[str, str]:
    """A table is parsed only the first time that it is met, which keeps planning quick."""
    key = digest(
        [repr(table), repr(split), *(checksum(path) for path in (*RULES, table.path, split.test_file) if path)]
    )
    with suppress(OSError, ValueError):
        task, choice = read_json(DETECTED / f"{key}.json")
        return task, choice
    from evoensemble.data.dataset import detect_task  # which imports pandas

    write_json(DETECTED / f"{key}.json", found := detect_task(table, split))
    return found


def _measured(table: TableSource, split: Split) -> Size | None:
    """For the estimates. A large file is left to the job `prepare`, and so is the telling of any fault."""
    if Path(table.path).stat().st_size > MOST_MEASURED_BYTES:
        return None
    file = DETECTED / f"{digest(['size', repr(table), repr(split), checksum(table.path)])}.json"
    with suppress(OSError, ValueError):
        return Size(*read_json(file))
    from evoensemble.data.dataset import read_dataset
    from evoensemble.data.preprocessing import Preprocessing

    with suppress(UserError), warnings.catch_warnings(action="ignore"):
        dataset = read_dataset(table, split)
        features = Preprocessing.fit(dataset.schema, dataset.values).encode(dataset.values.iloc[:1]).shape[1]
        write_json(file, size := Size(len(dataset), features, len(dataset.classes) or 1))
        return size
    return None
