"""`evoensemble inspect` on a model file."""

import json
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np

from evoensemble.cli.printing import print_report
from evoensemble.data.parsing.cells import Column
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.models.formulas import formulas
from evoensemble.models.loading import load
from evoensemble.models.table import TableModel
from evoensemble.storage.container import HEADER
from evoensemble.utils.errors import listed

SPELLINGS = {",": "with a decimal comma", "day": "with the day first", "month": "with the month first"}


def is_model_file(path: Path) -> bool:
    """By its content or, as it may be damaged, by its name."""
    if path.is_file() and zipfile.is_zipfile(path):
        return zipfile.Path(path, f"{HEADER}.npy").exists()
    return path.suffix == ".npz"


def describe_model(path: Path) -> None:
    model = load(path)
    with np.load(path) as archive:
        version = json.loads(archive[HEADER].tobytes())["version"]
    families = getattr(model.members, "families", [f"of the kind {model.members.kind}"] * len(model.members))
    facts = {
        "members": listed([f"{count} {name}" for name, count in Counter(families).items()]),
        "combiner": model.combiner.describe(),
        "size": f"{path.stat().st_size:,} bytes",
        "format": f"version {version}",
    }
    if isinstance(model, TableModel):
        preprocessing = model.preprocessing
        rows = [_column(column, preprocessing) for column in preprocessing.schema.columns]
        facts = model.facts() | facts
        if (missing := preprocessing.schema.missing) is not None:
            facts["missing values"] = listed(["empty cells", *missing])
        if date_format := preprocessing.schema.date_format:
            facts["date format"] = date_format
        table = [("Column", "Read as", "Details"), *rows]
        print_report(f"{path}: a model that predicts {model.target}", facts, table, formulas(model))
    else:
        about = model.facts()
        print_report(f"{path}: a policy for {about.pop('a policy for')}", about | facts)


def _column(column: Column, preprocessing: Preprocessing) -> tuple[str, str, str]:
    if column.kind == "ignore":
        return column.name, "left out", column.reason
    step = preprocessing.steps[column.name]
    if "levels" in step:
        levels = [level or "(missing)" for level in preprocessing.all_levels(column.name)]
        return column.name, column.kind, listed(levels)
    details = [SPELLINGS[column.spelling]] if column.spelling in SPELLINGS else []
    fill = np.datetime64(int(step["fill"] // 1), "D") if column.kind == "date" else f"{step['fill']:.6g}"
    return column.name, column.kind, "; ".join([*details, f"a gap counts as {fill}"])
