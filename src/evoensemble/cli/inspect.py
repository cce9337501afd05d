"""`evoensemble inspect` on a table."""

from pathlib import Path

import numpy as np
import pandas as pd

from evoensemble.cli.main import with_options
from evoensemble.cli.printing import print_report
from evoensemble.data.dataset import from_frame
from evoensemble.data.io.table_file import TableFile
from evoensemble.data.parsing.cells import Column
from evoensemble.data.schema import Schema
from evoensemble.data.sources import Reading, Split, TaskName
from evoensemble.fit.prepare import screen
from evoensemble.utils.errors import listed


def inspect_table(path: Path, reading: Reading, target: str | None, split: Split, task: TaskName | None = None) -> None:
    file = TableFile(path, reading, [target] if target else [])
    frame, lines = file.read(), []
    if target is None:
        schema, values = Schema.infer(frame, reading, str(path), file.facts.get("delimiter"))
        lines += [*schema.notes, "Add --target COLUMN to check the target and the split too."]
    else:
        dataset = screen(from_frame(frame, target, reading, str(path), split, facts=file.facts, task=task))
        schema, values = dataset.schema, dataset.values
        lines += [dataset.summary, with_options(dataset.choice) or f"The task is {dataset.task}."]
        lines += map(with_options, dataset.notes)
    if values.shape[1] and (duplicates := values.duplicated().sum()):
        lines.append(
            f"{duplicates} rows are duplicates of an earlier one. They stay on one side of every split, unless the "
            "columns have so few values that separate cases must repeat."
        )
    table = [("Column", "Read as", "Missing", "Values")]
    for column in schema.columns:
        if (parsed := values.get(column.name)) is None:
            table.append((column.name, "left out", "", column.reason))
        else:
            table.append((column.name, column.kind, str(parsed.isna().sum()), _describe(parsed, column)))
    print_report(f"{path}: {len(frame)} rows, {frame.shape[1]} columns", file.facts, table, lines)


def _describe(values: pd.Series, column: Column) -> str:
    if column.kind == "category" or values.isna().all():
        return listed(sorted(values.dropna().unique()))
    if column.kind == "date":
        return " to ".join(str(np.datetime64(int(days // 1), "D")) for days in (values.min(), values.max()))
    if column.kind == "boolean":
        return f"{values.mean():.0%} true"
    unit = " seconds" if column.kind == "time" else ""
    return f"{values.min():.8g} to {values.max():.8g}{unit}, mean {values.mean():.6g}"
