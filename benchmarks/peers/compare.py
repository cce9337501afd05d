"""`python -m benchmarks.peers.compare TABLES_FOLDER OUT_FOLDER FIGURE`: score all predictions in the same way."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from sklearn.metrics import log_loss, root_mean_squared_error

OURS = {"quick": "effort 0.1", "accurate": "effort 1", "long": "effort 10"}
PEERS = {"catboost": ("CatBoost", "s"), "autogluon": ("AutoGluon", "^")}
PAIRS = [(arm, "catboost") for arm in OURS] + [("long", "accurate"), ("autogluon", "catboost")]
PAIRS += [("accurate", other) for other in ("autogluon", "random", "forest")]


def scored(tables: str, out: str) -> pd.DataFrame:
    fits = pd.read_csv(Path(out, "seconds.csv"), names=["arm", "table", "seed", "seconds", "rows_a_second"])
    rows = []
    for name, part in fits.groupby("table"):
        target = pd.read_csv(Path(tables, f"{name}.csv.gz"), usecols=["target"], dtype=str)["target"]
        for fit in part.to_dict("records"):
            found = pd.read_csv(Path(out, "{arm}-{table}-{seed}.csv".format(**fit)), index_col="row").sort_index(axis=1)
            split = pd.read_csv(Path(out, "splits", str(name), f"seed-{fit['seed']}", "rows.csv"))
            assert sorted(found.index) == split["row"][split["part"] == "test"].tolist(), "these are other test rows"
            truth = target[found.index]
            if "prediction" not in found:
                fit["error"] = log_loss(truth, found.div(found.sum(axis=1), axis=0), labels=list(found))
            else:
                fit["error"] = root_mean_squared_error(truth.astype(float), found["prediction"])
            if "lower" in found:
                fit["coverage"] = truth.astype(float).between(found["lower"], found["upper"]).mean()
            rows.append(fit)
    return pd.DataFrame(rows)


def log_ratios(fits: pd.DataFrame, one: str, other: str) -> pd.Series:
    """For each table, over the splits that both have."""
    errors = np.log(fits.pivot(index=["table", "seed"], columns="arm", values="error").reindex(columns=[one, other]))
    return (errors[one] - errors[other]).dropna().groupby("table").mean()


def draw(fits: pd.DataFrame, path: str) -> None:
    """Each panel holds only the tables and splits that all of its points have."""
    figure, first = Figure((9, 3.6), layout="constrained"), fits.query("seed == 0")
    small = first[first["table"].isin(first.query("arm == 'long'")["table"])]
    for axes, part in zip(figure.subplots(1, 2), (first.query("arm != 'long'"), small), strict=True):
        if part.empty:
            continue
        points = {
            arm: (rows["seconds"].mean(), np.exp(log_ratios(part, arm, "catboost").mean()) if arm != "catboost" else 1)
            for arm, rows in part.groupby("arm")
        }
        axes.plot(*zip(*(points[arm] for arm in OURS if arm in points), strict=True), "o-", color="#0072B2")
        for arm, (_, marker) in PEERS.items():
            axes.plot(*points[arm], marker, color="#D55E00")
        for arm, label in (OURS | {arm: name for arm, (name, _) in PEERS.items()}).items():
            if arm in points:
                axes.annotate(label, points[arm], (6, 5), textcoords="offset points")
        axes.set(xscale="log", xlabel="mean CPU seconds a fit", ylabel="test error, as a ratio to CatBoost's")
        axes.set_title(f"{'All' if part is not small else 'The smallest'} {part['table'].nunique()} tables")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        axes.margins(0.2, 0.15)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main(tables: str, out: str, figure: str) -> None:
    fits = scored(tables, out)
    for one, other in PAIRS:
        if len(ratios := log_ratios(fits, one, other)) > 1:
            low, high = np.exp(stats.ttest_1samp(ratios, 0).confidence_interval())
            print(
                f"{one} / {other}: {np.exp(ratios.mean()):.4f} [{low:.4f}, {high:.4f}], ahead on "
                f"{(ratios < 0).sum()} of {len(ratios)}, at worst {np.exp(ratios.max()):.3f} ({ratios.idxmax()})"
            )
    ours = fits.query("arm == 'accurate'").groupby("table")[["error", "seconds", "rows_a_second", "coverage"]].mean()
    ours = ours.assign(**{peer: np.exp(log_ratios(fits, "accurate", peer)) for peer in (*PEERS, "random")})
    print(ours.round(4).to_string(), f"Mean coverage: {ours['coverage'].mean():.3f}", sep="\n")
    print(fits.groupby("arm")["seconds"].agg(["mean", "count"]).round(1).to_string())
    draw(fits, figure)


if __name__ == "__main__":
    main(*sys.argv[1:])
