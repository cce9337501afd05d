"""The preset `compact` against other small models, and what more generations cost it.

python -m benchmarks.compact TABLES    # a folder of tables that end in `target`, and an index.csv of name and task
python -m benchmarks.compact           # ten times the generations
"""

import re
import sys
import time
from bisect import bisect_right
from collections.abc import Callable
from itertools import product
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import load_digits

from evoensemble import EvolvedEnsembleClassifier
from evoensemble.config.presets import PRESETS
from evoensemble.config.recipes import single_recipe
from evoensemble.data.dataset import read_dataset
from evoensemble.data.rows import Rows
from evoensemble.data.sources import Split, TableSource
from evoensemble.fit.training import FitConfig, train
from evoensemble.members.base import pack
from evoensemble.members.sklearn.fitting import Agent, fit_and_predict
from evoensemble.metrics.base import as_metric, score_probabilities
from evoensemble.pipeline.tables.prepare import prepare_study_splits
from evoensemble.storage.formats import MODEL
from evoensemble.utils.catalogue import TASKS
from evoensemble.utils.plugins import find

SEED = 0
SPLIT = Split(test=0.3)
LEAVES = (2, 4, 8, 16)
RATES = (0.15, 0.5)
MOST_ROUNDS = 500
METRICS = {"classification": "log_loss", "regression": "rmse"}
LINEAR = {"classification": "logistic_regression", "regression": "ridge"}


def trees(booster: lightgbm.Booster, rounds: int) -> str:
    """LightGBM's own text, up to the parameters and importances at its end."""
    return booster.model_to_string(rounds).partition("end of trees")[0]


def trimmed(booster: lightgbm.Booster, rounds: int) -> str:
    """An estimate of the least that a format of one's own would need: no statistics, and four digits to a number."""
    text = re.sub(
        r"(split_gain|leaf_weight|leaf_count|internal_\w+|tree_sizes|feature_\w+)=.*\n", "", trees(booster, rounds)
    )
    return re.sub(r"\d+\.\d+(e-?\d+)?", lambda number: f"{float(number[0]):.4g}", text)


def most_rounds(booster: lightgbm.Booster, form: Callable[[lightgbm.Booster, int], str], budget: int) -> int:
    def size(rounds: int) -> int:
        return MODEL.size({"members": form(booster, rounds)})

    return max(1, bisect_right(range(1, booster.current_iteration() + 1), budget, key=size))


def small_lightgbms(rows: Rows, features: np.ndarray, budget: int) -> dict[str, np.ndarray]:
    """For each stored form, the predictions of the best that fits in `budget` bytes, refitted on all `rows`."""
    outputs = rows.target.outputs
    objective = {1: {"objective": "l2"}, 2: {"objective": "binary"}}.get(outputs)
    common = (objective or {"objective": "multiclass", "num_class": outputs}) | {"num_threads": 1, "verbose": -1}
    learning, held = (
        lightgbm.Dataset(rows.features[part], rows.labels[part])
        for part in rows.splitter.holdout(0.2, np.random.default_rng(SEED))
    )
    tried = []
    for leaves, rate in product(LEAVES, RATES):
        given = common | {"num_leaves": leaves, "learning_rate": rate, "lambda_l2": 1}
        record = {}
        watch = [lightgbm.record_evaluation(record), lightgbm.early_stopping(30, verbose=False)]
        booster = lightgbm.train(given, learning, min(MOST_ROUNDS, budget // (5 * leaves)), [held], callbacks=watch)
        tried.append((given, booster, *record["valid_0"].values()))
    found = {}
    for name, form in {"lightgbm": trees, "lightgbm_trimmed": trimmed}.items():
        curves = [(given, losses[: most_rounds(booster, form, budget)]) for given, booster, losses in tried]
        given, losses = min(curves, key=lambda curve: min(curve[1]))
        booster = lightgbm.train(given, lightgbm.Dataset(rows.features, rows.labels), 1 + int(np.argmin(losses)))
        answers = booster.predict(features, num_iteration=most_rounds(booster, form, budget)).reshape(len(features), -1)
        found[name] = np.hstack([1 - answers, answers]) if outputs == 2 else answers
    return found


def compare(path: Path, task: str) -> dict[str, float]:
    """Both sides read the same inputs, so the budget is the bytes of the members alone."""
    dataset = read_dataset(TableSource(path=str(path), target="target", task=task))
    kind = find(TASKS[task])
    metric = METRICS[task]
    prepared = prepare_study_splits(dataset, SPLIT, SEED)
    rows = prepared.train
    test = prepared.test
    start = time.process_time()
    config = FitConfig(recipe=single_recipe(kind(), "compact", None, None, metric, {}), metric=as_metric(metric))
    team = train(prepared, config, SEED).finalized.ensemble
    seconds = time.process_time() - start
    members = team.final
    answers = {"compact": team.combiner.probabilities(members.outputs(test.features), members.vote)}
    answers |= small_lightgbms(rows, test.features, budget := MODEL.size({"members": pack(members)}))
    answers["linear"] = fit_and_predict(
        "linear", Agent(find(kind.baselines[LINEAR[task]])()), rows, test.features, SEED
    )[1]
    whole = budget + MODEL.size({"preprocessing": prepared.description["preprocessing"]})
    losses = {
        name: -score_probabilities(given, test.labels, metric) * test.target.spread for name, given in answers.items()
    }
    return {"members": len(members), "kB": budget / 1e3, "kB with columns": whole / 1e3, "seconds": seconds} | losses


def against_small_models(folder: Path) -> None:
    index = pd.read_csv(folder / "index.csv")
    found = pd.DataFrame(
        [compare(folder / f"{row.name}.csv.gz", row.task) for row in index.itertuples()], index["name"]
    )
    print(found.to_markdown(floatfmt=".4g"))
    for rival in ("lightgbm", "lightgbm_trimmed", "linear"):
        logs = np.log(found["compact"] / found[rival])
        low, high = np.exp(stats.ttest_1samp(logs, 0).confidence_interval())
        print(
            f"compact's loss over {rival}'s: {np.exp(logs.mean()):.3f} ({low:.3f} to {high:.3f}) in the geometric "
            f"mean, and lower on {(logs < 0).sum()} of {len(logs)} tables"
        )


def ten_times_the_generations() -> None:
    def seconds(generations: int) -> float:
        start = time.process_time()
        EvolvedEnsembleClassifier("compact", generations=generations, random_state=SEED).fit(
            *load_digits(return_X_y=True)
        )
        return time.process_time() - start

    seconds(2)  # loads the kernels
    short = seconds(usual := PRESETS["compact"].settings["generations"])
    long = seconds(10 * usual)
    print(
        f"{usual} generations take {short:.1f} s, and {10 * usual} take {long:.1f} s: {long / short:.1f} times as long"
    )


if __name__ == "__main__":
    against_small_models(Path(sys.argv[1])) if sys.argv[1:] else ten_times_the_generations()
