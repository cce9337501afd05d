"""What a default model's contributions cost, and how near they come to the exact Shapley values of `shap`.

    python -m benchmarks.contributions adult.csv TARGET

It needs `pip install shap`. On the 14 columns of `adult`, 100 rows should take at most 10 CPU seconds, and no value
should be off by more than 5% of the largest.
"""

import sys
import warnings

import numpy as np
import pandas as pd
import shap
from threadpoolctl import threadpool_limits

from benchmarks.timing import seconds
from evoensemble import EvolvedEnsembleClassifier
from evoensemble.data.drift import DRIFT_WARNING

TIMED_ROWS = 100
CHECKED_ROWS = 5
"""Fewer, since an exact row of 14 columns takes half a million predictions."""


def exact_values(model: EvolvedEnsembleClassifier, rows: pd.DataFrame) -> np.ndarray:
    """(rows, columns) through `predict_proba` alone. `shap` takes numbers, so a cell is given by its row's number."""
    background = model.background_
    cells = pd.concat([background, rows], ignore_index=True)
    numbers = np.repeat(np.arange(len(cells), dtype=float)[:, None], cells.shape[1], axis=1)
    positive = list(model.classes_).index(model.pos_label_)

    def predict(sources: np.ndarray) -> np.ndarray:
        mixed = {
            name: cells[name].array.take(source) for name, source in zip(cells, sources.T.astype(int), strict=True)
        }
        return model.predict_proba(pd.DataFrame(mixed))[:, positive]

    explainer = shap.ExactExplainer(predict, shap.maskers.Independent(numbers[: len(background)]))
    return explainer(numbers[len(background) :], max_evals=2 ** cells.shape[1], silent=True).values


def main(path: str, target: str) -> None:
    table = pd.read_csv(path).sample(frac=1, random_state=0)
    labels = table.pop(target)
    model = EvolvedEnsembleClassifier(random_state=0).fit(table[TIMED_ROWS:], labels[TIMED_ROWS:])
    rows = table[:TIMED_ROWS]
    print(f"{TIMED_ROWS} rows take {seconds(lambda: model.contributions(rows), repeats=1):.1f} CPU seconds.")

    exact = exact_values(model, rows[:CHECKED_ROWS])
    errors = np.abs(model.contributions(rows[:CHECKED_ROWS]).drop(columns="base").to_numpy() - exact)
    shares = errors.max(axis=1) / np.abs(exact).max(axis=1)
    print(f"A row's worst error, as a share of its largest value: {shares.mean():.1%}, and at most {shares.max():.1%}.")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", DRIFT_WARNING)  # the rows that shap makes up are meant to be unusual
    with threadpool_limits(1):
        main(*sys.argv[1:])
