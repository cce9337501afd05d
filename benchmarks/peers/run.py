"""CatBoost and AutoGluon on the very splits that `splits` wrote, on one core. It runs without evoensemble.

    python benchmarks/peers/run.py PEER TABLES_FOLDER OUT_FOLDER SEED [SEED ...]

Each fit writes a file of predictions, and adds its CPU time to `seconds.csv`.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

WARM_UP_ROWS = 100


def our_seconds(out: str, table: str) -> float:
    """What the arm `accurate` took on that table, on this machine. So run it first."""
    fits = pd.read_csv(Path(out, "seconds.csv"), names=["arm", "table", "seed", "seconds"])
    return fits["seconds"][(fits["arm"] == "accurate") & (fits["table"] == table)].mean()


def catboost(train: pd.DataFrame, test: pd.DataFrame, is_regression: bool, seed: int, ours: float) -> pd.DataFrame:
    """With its defaults, however long they take."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    categories = [name for name in test if test[name].dtype.kind not in "biuf"]
    gaps = dict.fromkeys(categories, "")
    kind = CatBoostRegressor if is_regression else CatBoostClassifier
    model = kind(cat_features=categories, thread_count=1, random_seed=seed, verbose=False, allow_writing_files=False)
    model.fit(train[test.columns].fillna(gaps), train["target"])
    if is_regression:
        return pd.DataFrame({"prediction": model.predict(test.fillna(gaps))}, test.index)
    return pd.DataFrame(model.predict_proba(test.fillna(gaps)), test.index, model.classes_)


def autogluon(train: pd.DataFrame, test: pd.DataFrame, is_regression: bool, seed: int, ours: float) -> pd.DataFrame:
    """Bagged over five folds, as ours is, with twice the seconds that `ours` took."""
    from autogluon.tabular import TabularPredictor

    problem = "regression" if is_regression else "binary" if train["target"].nunique() == 2 else "multiclass"
    metric = "root_mean_squared_error" if is_regression else "log_loss"
    with tempfile.TemporaryDirectory() as folder:
        model = TabularPredictor(
            "target", problem, metric, folder, verbosity=0, learner_kwargs={"label_count_threshold": 1}
        )
        model.fit(
            train,
            time_limit=2 * ours,
            num_bag_folds=5,
            num_cpus=1,
            hyperparameters={
                "GBM": [{"extra_trees": True, "ag_args": {"name_suffix": "XT"}}, {}],
                # Without a share of its own, the network comes last and the trees leave it no time.
                "NN_TORCH": {"ag_args": {"priority": 85}, "ag_args_fit": {"max_time_limit_ratio": 0.5}},
                "CAT": {"ag_args_fit": {"max_time_limit_ratio": 0.7}},
                **{name: {} for name in ("XGB", "RF", "XT")},
            },
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        print("  trained:", ", ".join(model.model_names()), flush=True)
        return model.predict(test).to_frame("prediction") if is_regression else model.predict_proba(test)


def cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def main(peer: str, tables: str, out: str, *seeds: str) -> None:
    fit = {"catboost": catboost, "autogluon": autogluon}[peer]
    index = pd.read_csv(Path(tables, "index.csv"))
    # AutoGluon's limit is in wall time. With this clock, a busy machine cannot take any of its share away.
    began = time.time()
    time.time = lambda: began + time.process_time()
    is_first = True
    for seed in seeds:
        for name, task in zip(index["name"], index["task"], strict=True):
            if (result := Path(out, f"{peer}-{name}-{seed}.csv")).exists():
                continue
            table = pd.read_csv(Path(tables, f"{name}.csv.gz"), keep_default_na=False, na_values=[""])
            split = pd.read_csv(Path(out, "splits", name, f"seed-{seed}", "rows.csv"))
            train, test = (table.loc[split["row"][(split["part"] == "test") == tested]] for tested in (False, True))
            arguments = (task == "regression", int(seed), our_seconds(out, name))
            if is_first:  # imports are no part of a fit's time
                fit(train[:WARM_UP_ROWS], test.drop(columns="target"), *arguments)
                is_first = False
            start = cpu_seconds()
            fit(train, test.drop(columns="target"), *arguments).to_csv(result, index_label="row")
            with Path(out, "seconds.csv").open("a") as seconds:
                print(peer, name, seed, round(cpu_seconds() - start, 2), sep=",", file=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
