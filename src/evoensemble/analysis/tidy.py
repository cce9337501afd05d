"""A study's stored results: the columns of its tidy files, what `study.json` says, and reading both back."""

from functools import cache
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import pandas as pd

from evoensemble.storage.container import MISFIT
from evoensemble.storage.formats import RESULTS_VERSION
from evoensemble.storage.migrations import has_tidy_file, upgrade_study, upgraded_tidy
from evoensemble.storage.records import Content, Environment, Facts
from evoensemble.storage.spreadsheet import unquote
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import read_json

POOL = ["data", "config", "method"]
"""The columns that name a pool."""
VARIANT = [*POOL, "algorithm"]
"""The columns that name one way of making a model on one data set."""
COLUMNS = {
    "trials": [
        *VARIANT,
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
        "trained_score",
    ],
    "summary": [*VARIANT, "trials", "median_size", "test_mean", "test_sd", "best_size_mean", "metric"],
    "histories": [*POOL, "seed", "generation", "best_fitness", "mean_fitness"],
    "curves": [*VARIANT, "seed", "size", "selection_score", "test_score"],
    "snapshots": [*POOL, "seed", "generation", "selection_score", "test_score"],
    "weights": [*VARIANT, "seed", "member", "name", "weight", "mean_weight", "min_weight", "max_weight"],
    "members": [*POOL, "seed", "member", "name", "selection_score", "test_score"],
    "pools": [*POOL, "seed", "members", "disagreement", "q_statistic", "double_fault", "error_correlation"],
    "progress": [*VARIANT, "seed", "generation", "best_score", "mean_score"],
    "confusion": [*VARIANT, "true", "predicted", "rows"],
    "predictions": [*VARIANT, "seed", "label", "prediction"],
    "ambiguity": [*VARIANT, "seed", "member_error", "ambiguity", "team_error"],
    "jackknife": [*VARIANT, "seed", "block", "test_score"],
    "costs": [*VARIANT, "seed", "stage", "cpu_seconds", "wall_seconds", "max_mb"],
    "sweep": [*VARIANT, "seed", "size", "ranking_score"],
    "sweep_snapshots": [*POOL, "seed", "generation", "ranking_score"],
}
USERS_TEXT = ["name", "true", "predicted"]
"""The columns that hold names from a user's table, which are quoted so that no spreadsheet runs them."""
SETTING_PREFIX = "setting."
"""Of the columns of `sweep` that hold a swept setting."""


class Entry(TypedDict):
    """A heuristic, an algorithm, a set of agents or a baseline."""

    label: str
    options: dict[str, Any]
    size: NotRequired[float | None]
    reads: NotRequired[list[str]]


class RecipeDescription(TypedDict):
    """One config: its settings, and what is run under them."""

    settings: dict[str, Any]
    methods: list[Entry]
    algorithms: list[Entry]


class Observed(Facts, total=False):
    """What a data set's trials add to its plan. `rows` are the first split's."""

    splits: dict[str, Content]
    """By seed, its `SplitFacts`."""
    winners: dict[str, dict[str, Any]]
    """By method, the settings that won its sweep."""
    features: list[dict[str, Any]]
    """Each of the first seed's evolved features: its `config`, `method`, `algorithm`, `formula` and `gain`."""


class ExperimentDescription(Observed):
    """One data set of a study."""

    label: str
    task: str
    metric: str
    metric_details: Content
    """Its `label`, `greater_is_better`, `bounds`, `has_units` and `decimals`, so that no plug-in is needed later."""
    source: Content | str
    split: Content | None
    sweep: Content | None
    recipes: dict[str, RecipeDescription]
    agents: list[Entry]
    agent_algorithms: list[Entry]
    baselines: list[Entry]


class Planned(TypedDict):
    """What the planner knows of a study before it runs."""

    seeds: list[int]
    experiments: list[ExperimentDescription]
    sweeps: dict[str, Content]
    """By data set: its `ranges`, and the `algorithm` that ranks."""


class Expected(Planned):
    """What the planner tells `aggregate` to look for. Each pool is the fields of an `ExpectedPool`."""

    pools: list[list[Any]]
    searched: list[list[Any]]
    search_seeds: list[int]


class StudyDescription(Planned):
    """The content of `study.json`."""

    version: int
    """The format of the files on disk."""
    study: str
    environments: list[Environment]
    missing: list[str]
    """The files of the trials that have not finished."""


def read_description(folder: Path) -> StudyDescription:
    """The content of a study's `study.json`, upgraded to the current format."""
    path = folder / "study.json"
    try:
        description = read_json(path)
        is_too_new = description["version"] > RESULTS_VERSION
        upgrade_study(description)
    except (OSError, *MISFIT):
        raise _damaged(path) from None
    if is_too_new:
        raise UserError(
            f"{folder} has results format {description['version']}, which is newer than this release. Upgrade "
            "evoensemble."
        )
    return description


def read_tidy(folder: Path, name: str) -> pd.DataFrame:
    """One of a study's tidy files, with at least its `COLUMNS`. Names stay text, even `NA` and `007`."""
    path = folder / f"{name}.csv"
    if not path.exists() and not has_tidy_file(name, read_description(folder)["version"]):
        return pd.DataFrame(columns=COLUMNS[name])
    text_columns = dict.fromkeys([*VARIANT, *USERS_TEXT], "str")
    try:
        frame = pd.read_csv(path, dtype=text_columns, keep_default_na=False, na_values=[""])
    except (OSError, ValueError):
        raise _damaged(path) from None
    for column in frame.columns.intersection(USERS_TEXT):
        frame[column] = frame[column].map(cache(unquote), na_action="ignore").astype("str")
    return upgraded_tidy(frame, COLUMNS[name])


def _damaged(path: Path) -> UserError:
    return UserError(f"{path} is missing or damaged. Copy it again, or rerun the workflow.")
