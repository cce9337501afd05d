"""A study's tidy files: their columns, and reading them back."""

import math
from functools import cache
from pathlib import Path

import pandas as pd

from evoensemble.analysis.descriptions import StudyDescription
from evoensemble.storage.formats import RESULTS_VERSION
from evoensemble.storage.spreadsheet import unquote
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import read_json

POOL = ["data", "config", "method"]
ROW = [*POOL, "algorithm"]
COLUMNS = {
    "trials": [
        *ROW,
        "seed",
        "size",
        "test_score",
        "test_score_best_size",
        "selection_score",
        "metric",
        "model_bytes",
        "cpu_seconds",
        "steps",
        "selection_steps",
        "worst_tenth",
    ],
    "summary": [*ROW, "trials", "median_size", "test_mean", "test_sd", "best_size_mean", "metric"],
    "histories": [*POOL, "seed", "generation", "best_fitness", "mean_fitness"],
    "curves": [*ROW, "seed", "size", "selection_score", "test_score"],
    "snapshots": [*POOL, "seed", "generation", "selection_score", "test_score"],
    "weights": [*ROW, "seed", "member", "name", "weight", "mean_weight", "min_weight", "max_weight"],
    "members": [*POOL, "seed", "member", "name", "selection_score", "test_score"],
    "pools": [*POOL, "seed", "members", "disagreement", "q_statistic", "double_fault", "error_correlation"],
    "progress": [*ROW, "seed", "generation", "best_score", "mean_score"],
    "confusion": [*ROW, "true", "predicted", "rows"],
    "predictions": [*ROW, "seed", "label", "prediction"],
    "ambiguity": [*ROW, "seed", "member_error", "ambiguity", "team_error"],
    "jackknife": [*ROW, "seed", "block", "test_score"],
    "costs": [*ROW, "seed", "stage", "cpu_seconds", "wall_seconds", "max_mb"],
    "sweep": [*ROW, "seed", "size", "ranking_score"],
    "sweep_snapshots": [*POOL, "seed", "generation", "ranking_score"],
}
TEXT = [*ROW, "name", "true", "predicted"]


def read_description(folder: Path) -> StudyDescription:
    try:
        description = read_json(folder / "study.json")
    except (OSError, ValueError):
        raise UserError(
            f"{folder / 'study.json'} is missing or damaged. Copy it again, or rerun the workflow."
        ) from None
    if description["version"] > RESULTS_VERSION:
        raise UserError(
            f"{folder} has results format {description['version']}, which is newer than this release. Upgrade "
            "evoensemble."
        )
    return description


def read_tidy(folder: Path, name: str) -> pd.DataFrame:
    """Names stay text, even `NA` and `007`. Columns that older results lack are empty."""
    path = folder / f"{name}.csv"
    try:
        frame = pd.read_csv(path, dtype=dict.fromkeys(TEXT, "str"), keep_default_na=False, na_values=[""])
    except (OSError, ValueError):
        raise UserError(f"{path} is missing or damaged. Copy it again, or rerun the workflow.") from None
    for column in {"name", "true", "predicted"} & set(frame):
        frame[column] = frame[column].map(cache(unquote), na_action="ignore").astype("str")
    return frame.assign(**{column: math.nan for column in COLUMNS[name] if column not in frame})
