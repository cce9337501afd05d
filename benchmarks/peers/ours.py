"""`python -m benchmarks.peers.ours ARM TABLES_FOLDER OUT_FOLDER SEED [SEED ...]`, on one core.

It writes each split for the peers, and its predictions in the form that they do.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from evoensemble import load
from evoensemble.config.recipes import single_recipe
from evoensemble.data.dataset import read_dataset
from evoensemble.data.rows import Splits
from evoensemble.data.sources import Split, TableSource
from evoensemble.fit.training import FitConfig, train
from evoensemble.members.sklearn.fitting import Agent, fit_and_predict
from evoensemble.models.loading import assemble
from evoensemble.models.table import TableModel
from evoensemble.pipeline.tables.prepare import prepare_study_splits
from evoensemble.utils.catalogue import TASKS
from evoensemble.utils.plugins import find

ARMS = {"quick": {"effort": 0.1}, "accurate": {}, "long": {"effort": 10}, "random": {"mixed_search": "random"}}
SMALL_TABLE, TIMED_ROWS = 1600, 20_000
"""`long` runs on tables of up to that many rows, and `forest` on those of regression."""


def fit(arm: str, task: str, split: Splits, seed: int) -> TableModel:
    kind, metric = find(TASKS[task]), {"classification": "log_loss", "regression": "rmse"}[task]
    recipe = single_recipe(kind(), "accurate", None, None, metric, ARMS[arm])
    team, details = train(split, FitConfig(recipe=recipe, metric=metric), seed).finalized
    return assemble(team.final, team.combiner, split.description | details)


def rows_a_second(model: TableModel, rows: pd.DataFrame) -> float:
    """Of the model as it is loaded from its file, from a data frame of raw columns."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.npz"))
        loaded, many = load(Path(folder, "model.npz")), rows.sample(TIMED_ROWS, replace=True, random_state=0)
    start = time.process_time()
    loaded.predict(many)
    return TIMED_ROWS / (time.process_time() - start)


def main(arm: str, tables: str, out: str, *seeds: str) -> None:
    index = pd.read_csv(Path(tables, "index.csv"))
    index = index.query({"long": f"rows <= {SMALL_TABLE}", "forest": "task == 'regression'"}.get(arm, "rows > 0"))
    for seed in map(int, seeds):
        for name, task in zip(index["name"], index["task"], strict=True):
            if (result := Path(out, f"{arm}-{name}-{seed}.csv")).exists():
                continue
            path = Path(tables, f"{name}.csv.gz")
            split = prepare_study_splits(
                read_dataset(TableSource(path=str(path), target="target", task=task)), Split(test=0.3), seed
            )
            numbers = np.concatenate([split.train.row_ids, split.test.row_ids])
            (folder := Path(out, "splits", name, f"seed-{seed}")).mkdir(parents=True, exist_ok=True)
            parts = pd.Series(["train"] * len(split.train) + ["test"] * len(split.test), numbers, name="part")
            parts.sort_index().to_csv(folder / "rows.csv", index_label="row")

            rows = pd.read_csv(path, keep_default_na=False, na_values=[""]).loc[split.test.row_ids]
            start, speed = time.process_time(), ""
            if arm == "forest":
                forest = Agent(find(find(TASKS[task]).baselines["random_forest"])())
                answers = fit_and_predict(arm, forest, split.train, split.test.features, seed)[1]
                found = pd.DataFrame({"prediction": split.test.target.decode(answers[:, 0])})
            elif hasattr(model := fit(arm, task, split, seed), "classes_"):
                found = pd.DataFrame(model.predict_proba(rows), columns=model.classes_)
            else:
                found = pd.DataFrame(model.predict_interval(rows), columns=["lower", "upper"])
                found = found.assign(prediction=found.mean(axis=1))
            seconds = time.process_time() - start
            if arm == "accurate":
                speed = f"{rows_a_second(model, rows):.0f}"
            found.set_axis(rows.index).to_csv(result, index_label="row")
            with Path(out, "seconds.csv").open("a") as file:
                print(arm, name, seed, round(seconds, 2), speed, sep=",", file=file)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
