"""`python -m benchmarks.peers.splits TABLES_FOLDER OUT_FOLDER SEED [SEED ...]`: the test rows of every arm."""

import sys
from pathlib import Path

import pandas as pd

from evoensemble.data.dataset import read_dataset
from evoensemble.data.sources import Split, TableSource
from evoensemble.pipeline.tables.prepare import prepare_study_splits

TEST_SHARE = 0.3


def main(tables: str, out: str, *seeds: str) -> None:
    index = pd.read_csv(Path(tables, "index.csv"))
    for name, task in zip(index["name"], index["task"], strict=True):
        dataset = read_dataset(TableSource(path=str(Path(tables, f"{name}.csv.gz")), target="target", task=task))
        for seed in seeds:
            split = prepare_study_splits(dataset, Split(test=TEST_SHARE), int(seed))
            parts = [pd.Series("train", split.train.row_ids), pd.Series("test", split.test.row_ids)]
            folder = Path(out, "splits", name, f"seed-{seed}")
            folder.mkdir(parents=True, exist_ok=True)
            pd.concat(parts).rename("part").sort_index().to_csv(folder / "rows.csv", index_label="row")


if __name__ == "__main__":
    main(*sys.argv[1:])
