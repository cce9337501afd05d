"""From an entry of `data` to its task. After a mistake, a stand-in lets checking go on."""

import re
from pathlib import Path
from typing import Any

from evoensemble.core.checking import Checker, at
from evoensemble.core.errors import suggest
from evoensemble.core.tasks import TaskKind
from evoensemble.data.catalogue import BUILT_IN
from evoensemble.data.sources import Split, TableSource
from evoensemble.tasks.classification.kind import Classification
from evoensemble.tasks.control.kind import Control

SHARED = ("label", "split", "metric")
NO_FILE = "there is no file {!r}. Paths start from the working directory."


def read_task(check: Checker, entry: dict[str, Any], where: str, split: Split, split_at: str) -> TaskKind:
    if "gym" in entry:
        return Control(check, entry, where)
    if split.test_file and not Path(split.test_file).is_file():
        check.add(at(split_at, "test_file"), NO_FILE.format(split.test_file))
    if "name" in entry:
        name = str(check.values(entry, dict.fromkeys(("name", *SHARED), Any), where)["name"])
        if split.test_file:
            check.add(at(split_at, "test_file"), "it needs a table of your own as `data`. Remove it.")
        if name in BUILT_IN:
            return Classification(name, name, split)
        hint = f"For a file, write {{path: {name}, target: COLUMN}}." if "." in name else suggest(name, BUILT_IN)
        check.add(where, f"{name!r} is not a built-in data set. {hint}")
    elif table := check.build(TableSource, entry, where, others=SHARED):
        if Path(table.path).is_file():
            stem = re.sub(r"[^A-Za-z0-9-]", "_", Path(table.path).name.split(".")[0])
            return Classification(stem.strip("_-")[:60] or "table", table, split)
        check.add(at(where, "path"), NO_FILE.format(table.path))
    return Classification(re.sub(r"\W", "", where)[-60:], split=split)
