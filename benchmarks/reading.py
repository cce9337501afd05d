"""Reading and understanding a CSV file, beside `pandas.read_csv`, which only reads it.

Ours also finds the dialect, each column's kind, the task, outliers, rows of totals, groups and any order in time.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.tables import made_up, write_csv
from benchmarks.timing import Multiple, cost, in_turns, seconds
from evoensemble.data.dataset import read_dataset
from evoensemble.data.sources import TableSource

ROWS = 500_000
WIDE_COLUMNS = 1000


def read(path: Path) -> None:
    read_dataset(TableSource(path=str(path), target="target"))


def measure() -> Iterator[Multiple | str]:
    long_tables = {
        "numbers of four decimals, counts and categories": partial(made_up, ROWS, numbers=15, categories=4),
        "numbers of 17 digits": partial(made_up, ROWS, numbers=19, categories=0, has_classes=False, decimals=None),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        ours = partial(read, path)
        peer = partial(pd.read_csv, path)
        for content, make in long_tables.items():
            write_csv(make(), path)
            work = f"{ROWS:,} × 20, of {content}"
            yield Multiple(work, "pandas", *in_turns(ours, peer), target=2.5)
            yield Multiple("Its peak memory", "pandas", cost(ours).megabytes, cost(peer).megabytes, target=2, unit="MB")

        write_csv(made_up(rows=100, numbers=800, categories=WIDE_COLUMNS - 801), path)
        milliseconds = 1e3 * seconds(ours) / WIDE_COLUMNS
        peer_milliseconds = 1e3 * seconds(peer) / WIDE_COLUMNS
        work = f"100 × {WIDE_COLUMNS:,}, of which a column should take at most 1 ms"
        yield Multiple(work, "pandas", milliseconds, peer_milliseconds, unit="ms a column")
