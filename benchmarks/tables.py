"""The data frames and files that are timed. Their last column is `target`."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from evoensemble.data.catalogue import local_copy

SHAPES = {
    "adult": {"rows": 20_000, "numbers": 6, "categories": 8, "has_classes": True},
    "ames": {"rows": 2930, "numbers": 35, "categories": 44, "has_classes": False},
}
LEVEL_COUNTS = (2, 4, 7, 16)
LARGEST_COUNTS = (100, 1000, 10_000)


def public_table(name: str) -> tuple[str, pd.DataFrame]:
    """What to call it, and one of the `SHAPES`: from `DATA_DIR` or its folder `tables`, or else made up."""
    folder = os.environ.get("DATA_DIR")
    path = local_copy(name, folder) or local_copy(name, folder and f"{folder}/tables")
    if path:
        return name, pd.read_csv(path)
    return f"a stand-in of {name}'s shape", made_up(**SHAPES[name])


def made_up(
    rows: int, numbers: int, categories: int, has_classes: bool = True, decimals: int | None = 4
) -> pd.DataFrame:
    """A table in which every fifth column of numbers holds counts. Without `decimals`, the others are not rounded."""
    rng = np.random.default_rng(0)
    columns = {}
    for position in range(numbers):
        if position % 5 == 4:
            columns[f"count{position}"] = rng.integers(LARGEST_COUNTS[position % len(LARGEST_COUNTS)], size=rows)
        else:
            values = rng.normal(size=rows)
            columns[f"x{position}"] = values if decimals is None else values.round(decimals)
    for position in range(categories):
        levels = pd.array([f"level_{level}" for level in range(LEVEL_COUNTS[position % len(LEVEL_COUNTS)])], "str")
        columns[f"kind{position}"] = levels.take(rng.integers(len(levels), size=rows))
    score = columns["x0"] + columns["x1"] * columns["x2"] + rng.normal(size=rows)
    columns["target"] = np.where(score > 0, "yes", "no") if has_classes else score
    return pd.DataFrame(columns)


def write_csv(table: pd.DataFrame, path: Path) -> Path:
    """As pandas would write it, in a tenth of the time."""
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    with path.open("wb") as file:
        file.write(f"{','.join(table.columns)}\n".encode())
        pyarrow.csv.write_csv(pa.Table.from_pandas(table), file, options)
    return path
