"""`python -m benchmarks.peers.compare TABLES_FOLDER OUT_FOLDER`: score all predictions in the same way."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import log_loss, root_mean_squared_error

ABLATIONS = ("no_features", "random_features", "random_genomes", "control")
PAIRS = [
    ("accurate", "release"),
    ("quick", "release_quick"),
    *(("accurate", other) for other in ("autogluon", "catboost", *ABLATIONS)),
]


def error_of(predictions: pd.DataFrame, truth: pd.Series) -> float:
    """RMSE, or the log loss of a column of probabilities for each class."""
    if "prediction" in predictions:
        return root_mean_squared_error(truth.astype(float), predictions["prediction"])
    probabilities = predictions.div(predictions.sum(axis=1), axis=0).sort_index(axis=1)
    return log_loss(truth, probabilities, labels=list(probabilities))


def scored(tables: str, out: str) -> pd.DataFrame:
    """A row for each fit, with its `error` and its `seconds`."""
    fits = pd.read_csv(Path(out, "seconds.csv"), names=["arm", "table", "seed", "seconds"])
    rows = []
    for name, part in fits.groupby("table"):
        target = pd.read_csv(Path(tables, f"{name}.csv.gz"), usecols=["target"], dtype=str)["target"]
        for fit in part.to_dict("records"):
            predictions = pd.read_csv(Path(out, "{arm}-{table}-{seed}.csv".format(**fit)), index_col="row")
            split = pd.read_csv(Path(out, "splits", str(name), f"seed-{fit['seed']}", "rows.csv"))
            assert sorted(predictions.index) == split["row"][split["part"] == "test"].tolist(), "other test rows"
            rows.append(fit | {"error": error_of(predictions, target[predictions.index])})
    return pd.DataFrame(rows)


def paired(fits: pd.DataFrame, one: str, other: str, column: str) -> pd.DataFrame:
    """A column for each of two arms, and a row for each table and split that both have."""
    return fits.pivot(index=["table", "seed"], columns="arm", values=column).reindex(columns=[one, other]).dropna()


def main(tables: str, out: str) -> None:
    fits = scored(tables, out)
    by_table = {}
    for one, other in PAIRS:
        errors = paired(fits, one, other, "error")
        log_ratios = np.log(errors[one] / errors[other]).groupby("table").mean()
        if len(log_ratios) < 2:
            continue
        by_table[f"{one} / {other}"] = ratios = np.exp(log_ratios)
        low, high = np.exp(stats.ttest_1samp(log_ratios, 0).confidence_interval())
        seconds = paired(fits, one, other, "seconds").mean()
        print(
            f"{one} / {other}, {len(errors)} fits: {np.exp(log_ratios.mean()):.4f} [{low:.4f}, {high:.4f}], "
            f"median {ratios.median():.4f}, ahead on {(ratios < 1).sum()} of {len(ratios)}, "
            f"at worst {ratios.max():.3f} ({ratios.idxmax()}), {seconds[one]:.1f} against {seconds[other]:.1f} s"
        )
    print(pd.DataFrame(by_table).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
