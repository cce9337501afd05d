"""`python -m benchmarks.peers.ours ARM TABLES_FOLDER OUT_FOLDER SEED [SEED ...]`, on one core.

It fits on the rows that `splits` wrote, and writes its predictions in the form that the peers do. It uses only the
public interface, so with an earlier release on the path, the arms `release` and `release_quick` measure that one.
In the other arms, a table's evolved first generation is the one that `benchmarks.first_generation` made without it.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import pandas as pd

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor

ARMS: dict[str, dict[str, Any]] = {
    "accurate": {},
    "quick": {"effort": 0.1},
    "no_features": {"features": "none"},
    "random_features": {"features": "random"},
    "random_genomes": {"first_generation": "random", "mixed_search": "random"},
    "control": {"features": "random", "first_generation": "random", "mixed_search": "random"},
    "release": {},
    "release_quick": {"effort": 0.1},
}
WARM_UP_ROWS = 300


def settings_of(arm: str, table: str, out: str) -> dict[str, Any]:
    if arm.startswith("release"):
        return ARMS[arm]
    left_out = json.loads(Path(out, "left_out.json").read_text())
    return {"first_generation": left_out[table]} | ARMS[arm]


def fit(train: pd.DataFrame, task: str, settings: dict[str, Any], seed: int) -> Any:
    if task == "regression":
        model = EvolvedEnsembleRegressor(metric="rmse", settings=settings, random_state=seed)
    else:
        model = EvolvedEnsembleClassifier(metric="log_loss", settings=settings, random_state=seed)
    return model.fit(train.drop(columns="target"), train["target"])


def predictions(model: Any, test: pd.DataFrame) -> pd.DataFrame:
    rows = test.drop(columns="target")
    if hasattr(model, "classes_"):
        return pd.DataFrame(model.predict_proba(rows), test.index, model.classes_)
    bounds = pd.DataFrame(model.predict_interval(rows), test.index, ["lower", "upper"])
    return bounds.assign(prediction=model.predict(rows))


def main(arm: str, tables: str, out: str, *seeds: str) -> None:
    index = pd.read_csv(Path(tables, "index.csv"))
    warm_tasks = set()
    for seed in map(int, seeds):
        for name, task in zip(index["name"], index["task"], strict=True):
            result = Path(out, f"{arm}-{name}-{seed}.csv")
            if result.exists():
                continue
            table = pd.read_csv(Path(tables, f"{name}.csv.gz"), keep_default_na=False, na_values=[""])
            parts = pd.read_csv(Path(out, "splits", name, f"seed-{seed}", "rows.csv"), index_col="row")["part"]
            train = table.loc[parts.index[parts == "train"]]
            test = table.loc[parts.index[parts == "test"]]
            settings = settings_of(arm, name, out)
            if task not in warm_tasks:  # imports and compiling are no part of a fit's time
                fit(train.sample(WARM_UP_ROWS, random_state=0), task, settings | {"effort": 0.5}, seed)
                warm_tasks.add(task)

            start = time.process_time()
            model = fit(train, task, settings, seed)
            seconds = time.process_time() - start
            predictions(model, test).to_csv(result, index_label="row")
            with Path(out, "seconds.csv").open("a") as file:
                print(arm, name, seed, round(seconds, 2), sep=",", file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
