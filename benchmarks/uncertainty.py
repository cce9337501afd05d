"""How well prediction sets, intervals and quantiles hold on new rows, and how often drift is reported in vain.

python -m benchmarks.uncertainty TABLES [--effort 0.1] [--splits 3] [--validation]

TABLES is a folder of tables, NAME.csv.gz, that end in `target`, with an index.csv of `name` and `task`. Ours are public
tables, whose sources and makers that index lists. Each split tests on 30% of the rows.
"""

import argparse
import re
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import train_test_split

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor
from evoensemble.data.drift import DRIFT_WARNING

TEST_SHARE = 0.3
COVERAGE = 0.9
QUANTILES = (0.1, 0.5, 0.9)


def split(table: pd.DataFrame, has_classes: bool, seed: int) -> list[pd.DataFrame]:
    """The training rows and the test rows."""
    return train_test_split(
        table, test_size=TEST_SHARE, random_state=seed, stratify=table.target if has_classes else None
    )


def features(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns="target")


def measure_sets(model: EvolvedEnsembleClassifier, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    sets = model.predict_set(features(test), COVERAGE)
    is_covered = sets[test.target.to_numpy()[:, None] == model.classes_]
    found = {"set coverage": is_covered.mean(), "set size": sets.sum(axis=1).mean()}
    if len(model.classes_) == 2:
        found["rarer class"] = is_covered[test.target == train.target.value_counts().idxmin()].mean()
    return found


def measure_quantiles(model: EvolvedEnsembleRegressor, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    lower, upper = model.predict_interval(features(test), COVERAGE).T
    ours = model.predict_quantiles(features(test), QUANTILES)
    ratio = pinball_loss(test.target, ours) / pinball_loss(test.target, lightgbm_quantiles(train, test))
    return {"interval coverage": test.target.between(lower, upper).mean(), "pinball ratio": ratio}


def pinball_loss(target: pd.Series, predicted: np.ndarray) -> float:
    """The mean over the `QUANTILES`, which are the columns of `predicted`."""
    losses = [
        mean_pinball_loss(target, column, alpha=share) for share, column in zip(QUANTILES, predicted.T, strict=True)
    ]
    return float(np.mean(losses))


def lightgbm_quantiles(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """(test rows, quantiles) from one default model for each."""
    texts = features(train).select_dtypes(exclude=["number", "bool"])
    types = {name: pd.CategoricalDtype(pd.concat([train[name], test[name]]).dropna().unique()) for name in texts}
    columns = []
    for share in QUANTILES:
        model = lightgbm.LGBMRegressor(objective="quantile", alpha=share, n_jobs=1, verbose=-1)
        model.fit(features(train).astype(types), train.target)
        columns.append(model.predict(features(test).astype(types)))
    return np.column_stack(columns)


def measure(train: pd.DataFrame, test: pd.DataFrame, has_classes: bool, effort: float, seed: int) -> dict[str, float]:
    """All figures of one split."""
    estimator = EvolvedEnsembleClassifier if has_classes else EvolvedEnsembleRegressor
    with warnings.catch_warnings(action="ignore"):
        model = estimator(effort=effort, random_state=seed).fit(features(train), train.target)
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = (measure_sets if has_classes else measure_quantiles)(model, train, test)
    drift = {str(warning.message) for warning in caught if re.match(DRIFT_WARNING, str(warning.message))}
    for message in sorted(drift):
        print(f"  {message}")
    return found | {"drift": bool(drift)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--validation", action="store_true", help="score on rows cut from the training rows instead")
    arguments = parser.parse_args()

    records = []
    for seed in range(arguments.splits):
        for name, task in pd.read_csv(arguments.tables / "index.csv")[["name", "task"]].to_numpy():
            table = pd.read_csv(arguments.tables / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
            has_classes = task == "classification"
            train, test = split(table, has_classes, seed)
            if arguments.validation:
                train, test = split(train, has_classes, seed)
            found = measure(train, test, has_classes, arguments.effort, seed)
            print(name, seed, ", ".join(f"{figure} {value:.3f}" for figure, value in found.items()), flush=True)
            records.append({"table": name} | found)

    results = pd.DataFrame(records)
    means = results.groupby("table", sort=False).mean()
    print(means.to_string(float_format="{:.3f}".format, na_rep=""))
    print(f"Coverage of sets: {means['set coverage'].mean():.1%} (target: 88% to 94%)")
    rarer = means["rarer class"]
    print(f"Of the rarer class: {rarer.mean():.1%}, and {rarer.min():.1%} on the worst table (target: at least 85%)")
    print(f"Coverage of intervals: {means['interval coverage'].mean():.1%} (asked for: {COVERAGE:.0%})")
    print(f"Pinball loss over LightGBM's: {gmean(results['pinball ratio'].dropna()):.3f} (target: at most 1)")
    print(f"Splits with drift: {results.drift.sum()} of {len(results)} (target: at most one in twenty)")


if __name__ == "__main__":
    main()
