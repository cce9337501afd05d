"""`evoensemble inspect`, which describes a table or a model file."""

import json
import zipfile
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from evoensemble.cli import options
from evoensemble.cli.printing import print_report, with_options
from evoensemble.data.sources import Reading, Split, TaskName
from evoensemble.utils.errors import listed

if TYPE_CHECKING:
    import pandas as pd

    from evoensemble.data.parsing.cells import Column
    from evoensemble.data.preprocessing import Preprocessing

SPELLINGS = {",": "with a decimal comma", "day": "with the day first", "month": "with the month first"}


def inspect(
    table: Annotated[Path, Argument(help="A table, or a model file.", show_default=False)],
    target: Annotated[str | None, Option(help="The column to predict, to check it too.")] = None,
    task: options.Task = None,
    group: options.Group = None,
    time: options.Time = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    skip_rows: options.SkipRows = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
    date_format: options.DateFormat = None,
    types: options.Types = None,
) -> None:
    """Show how a table is understood, and what in it could mislead a study. Or describe a model."""
    reading = options.parse_reading(
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
        header=header,
        skip_rows=skip_rows,
        sheet=sheet,
        missing=missing,
        date_format=date_format,
        types=types,
    )
    if _is_model_file(table):
        describe_model(table)
    else:
        describe_table(table, reading, target=target, split=Split(group=group, time=time), task=task)


def _is_model_file(path: Path) -> bool:
    """By its content or, as it may be damaged, by its name."""
    from evoensemble.storage.container import HEADER

    if path.is_file() and zipfile.is_zipfile(path):
        return zipfile.Path(path, f"{HEADER}.npy").exists()
    return path.suffix == ".npz"


def describe_table(path: Path, reading: Reading, *, target: str | None, split: Split, task: TaskName | None) -> None:
    """Print how each column is read and, given a `target`, all that a fit would infer or leave out."""
    from evoensemble.data.dataset import from_frame
    from evoensemble.data.io.table_file import TableFile
    from evoensemble.data.leaving_out import screen
    from evoensemble.data.schema import Schema

    file = TableFile(path, reading, [target] if target else [])
    cells = file.read()
    if target is None:
        schema, values = Schema.infer(cells, reading, str(path), file.facts.get("delimiter"))
        remarks = [*schema.notes, "Add --target COLUMN to check the target and the split too."]
    else:
        dataset = screen(from_frame(cells, target, reading, str(path), split, facts=file.facts, task=task))
        schema = dataset.schema
        values = dataset.values
        remarks = [dataset.summary, with_options(dataset.choice) or f"The task is {dataset.task}."]
        remarks += [with_options(note) for note in dataset.notes]

    duplicates = 0 if values.empty else values.duplicated().sum()
    if duplicates:
        remarks.append(
            f"{duplicates} rows are duplicates of an earlier one. They stay on one side of every split, unless the "
            "columns have so few values that separate cases must repeat."
        )
    print_report(
        f"{path}: {len(cells)} rows, {cells.shape[1]} columns",
        file.facts,
        header=["Column", "Read as", "Missing", "Values"],
        rows=[_table_column(column, values) for column in schema.columns],
        remarks=remarks,
    )


def _table_column(column: "Column", values: "pd.DataFrame") -> list[str]:
    if column.name not in values:
        return [column.name, "left out", "", column.reason]
    parsed = values[column.name]
    return [column.name, column.kind, str(parsed.isna().sum()), _range_of(parsed, column.kind)]


def _range_of(values: "pd.Series", kind: str) -> str:
    if kind == "category" or values.isna().all():
        return listed(sorted(values.dropna().unique()))
    if kind == "date":
        return f"{_date(values.min())} to {_date(values.max())}"
    if kind == "boolean":
        return f"{values.mean():.0%} true"
    unit = " seconds" if kind == "time" else ""
    return f"{values.min():.8g} to {values.max():.8g}{unit}, mean {values.mean():.6g}"


def _date(days_since_1970: float) -> str:
    import numpy as np

    return str(np.datetime64(int(np.floor(days_since_1970)), "D"))


def describe_model(path: Path) -> None:
    """Print what a model or a policy is made of, and how a model reads each column."""
    from evoensemble.evaluation.evolved_features import feature_table
    from evoensemble.models.formulas import formulas
    from evoensemble.models.loading import load
    from evoensemble.models.table import TableModel

    model = load(path)
    members = model.members
    families = getattr(members, "families", [f"of the kind {members.kind}"] * len(members))
    facts = model.facts() | {
        "members": listed([f"{count} {family}" for family, count in Counter(families).items()]),
        "combiner": model.combiner.describe(),
        "size": f"{path.stat().st_size:,} bytes",
        "format": f"version {_format_version(path)}",
    }
    if not isinstance(model, TableModel):
        environment = facts.pop("a policy for")
        print_report(f"{path}: a policy for {environment}", facts)
        return

    schema = model.preprocessing.schema
    if schema.missing is not None:
        facts["missing values"] = listed(["empty cells", *schema.missing])
    if schema.date_format:
        facts["date format"] = schema.date_format
    print_report(
        f"{path}: a model that predicts {model.target}",
        facts,
        header=["Column", "Read as", "Details"],
        rows=[_model_column(column, model.preprocessing) for column in schema.columns],
        remarks=formulas(model),
    )
    features = model.features_
    if len(features):
        print(feature_table(features).text())


def _format_version(path: Path) -> int:
    """The one that the file was written in, which loading does not tell."""
    import numpy as np

    from evoensemble.storage.container import HEADER

    with np.load(path) as archive:
        return json.loads(archive[HEADER].tobytes())["version"]


def _model_column(column: "Column", preprocessing: "Preprocessing") -> list[str]:
    if column.kind == "ignore":
        return [column.name, "left out", column.reason]
    step = preprocessing.steps[column.name]
    if "levels" in step:
        levels = [level or "(missing)" for level in preprocessing.all_levels(column.name)]
        return [column.name, column.kind, listed(levels)]

    fill = _date(step["fill"]) if column.kind == "date" else f"{step['fill']:.6g}"
    details = f"a missing value counts as {fill}"
    if column.spelling in SPELLINGS:
        details = f"{SPELLINGS[column.spelling]}; {details}"
    return [column.name, column.kind, details]
