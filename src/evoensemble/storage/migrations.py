"""Upgrading what earlier releases stored. This is the only module that knows old formats.

Each step takes content from one version to the next, in place. Loading a file runs the steps from its version on, so
all other code sees the current format alone. Where old models behaved differently, a step writes that behaviour down
in ordinary fields, and they give the answers that they always gave.

The constants here describe the past. They are copies on purpose, and must not follow the rest of the code.

To change a format: raise its version, add a step here, and add a sample of the new version to `tests/samples`.
A study's `split.json` and `survey.json` need no steps, since only the code that wrote them ever reads them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from evoensemble.storage.records import Content

if TYPE_CHECKING:
    import pandas as pd


def upgrade(format_name: str, content: Content, version: int) -> None:
    """Bring the `content` of an `.npz` file from its `version` to the current one, in place."""
    if format_name == "rows":
        if version < 4:
            _rows_to_format_4(content)
        return
    for reached, step in STEPS.items():
        if version < reached:
            step(_parts_of(format_name, content))


# ---- Models, pools, histories, outcomes and checkpoints, which share their version numbers ----


@dataclass
class Parts:
    """The places in one file that a step may have to change."""

    members: list[Content] = field(default_factory=list)
    combiners: list[Content] = field(default_factory=list)
    descriptions: list[Content] = field(default_factory=list)
    """Whole ones, and the additions that an outcome makes to its pool's."""
    outcomes: list[Content] = field(default_factory=list)
    run_states: list[Content] = field(default_factory=list)

    def within_descriptions(self, key: str) -> list[Content]:
        return [description[key] for description in self.descriptions if key in description]


def _parts_of(format_name: str, content: Content) -> Parts:
    def if_present(key: str) -> list[Content]:
        return [content[key]] if key in content else []

    match format_name:
        case "model":
            return Parts(members=[content["members"]], combiners=[content["combiner"]], descriptions=[content])
        case "pool":
            return Parts(members=[content["members"]], descriptions=[content["description"]])
        case "history":
            return Parts(members=[members for _, members in content["snapshots"]])
        case "outcome":
            return Parts(
                members=if_present("refitted"),
                combiners=if_present("combiner"),
                descriptions=if_present("model"),
                outcomes=[content],
            )
        case "checkpoint":
            state = content["state"]
            kept = [members for generations in state["chronicle"]["kept"].values() for _, members in generations]
            return Parts(members=kept, run_states=[state])
    return Parts()


def _to_format_2(parts: Parts) -> None:
    """Format 2 adds cross-validated networks."""
    for state in parts.run_states:
        search = state["search"]
        if "networks" in search.get("members", ()):
            search["other_folds"] = []


def _to_format_3(parts: Parts) -> None:
    """Format 3 adds numeric targets, and remembers how the training table was read."""
    for preprocessing in parts.within_descriptions("preprocessing"):
        preprocessing.update(missing=None, date_format=None, is_old=True, familiar=[])
    for outcome in parts.outcomes:
        if "classes" in outcome:
            outcome["target"] = {"classes": outcome.pop("classes")}


def _to_format_4(parts: Parts) -> None:
    """Format 4 adds recurrent networks, gates and thresholds. It has several fields that only some of format 3 have."""
    for combiner in parts.combiners:
        if combiner.get("stack") is None:
            combiner.pop("stack", None)
        combiner.setdefault("kind", "stack" if "stack" in combiner else "vote")
    for preprocessing in parts.within_descriptions("preprocessing"):
        preprocessing.setdefault("rarer", None)
        for column in preprocessing["columns"]:
            column["name"] = _name_as_text(column["name"])
        preprocessing["steps"] = [[_name_as_text(name), step] for name, step in preprocessing["steps"]]
    for environment in parts.within_descriptions("arena"):
        environment.setdefault("hidden", 0)
    for state in parts.run_states:
        state.setdefault("memory", ["dict", []])


def _to_format_5(parts: Parts) -> None:
    """Format 5 names the task, and stores the positive class, the floor, the loss and how columns are encoded.

    It adds prediction sets, evolved features, action masks, and the histograms that show drift.
    """
    for description in parts.descriptions:
        _name_the_task(description)
        if "classes" in description:
            description["sets"] = None  # nothing was calibrated for prediction sets
        if len(description.get("classes", ())) == 2:
            description["positive"] = 1
    for outcome in parts.outcomes:
        if "target" in outcome:
            _name_the_task(outcome["target"])
    for preprocessing in parts.within_descriptions("preprocessing"):
        _spell_out_preprocessing(preprocessing)
    for calibration in parts.within_descriptions("calibration"):
        calibration.update(is_symmetric=True, noise=[])  # one quantile for both tails, and no model of the noise
    for environment in parts.within_descriptions("arena"):
        environment.update(observation_dtype="float32", choice_bounds=None, is_masked=False)
    for members in parts.members:
        if members["kind"] == "mixed":
            _spell_out_encoder(members["encoder"])
            _give_no_features(members)
    for state in parts.run_states:
        if "spent" in state["search"] and "work" in state["search"]:  # the search of mixed families
            _give_no_features(state["search"])
    for members in parts.members + [state["search"] for state in parts.run_states]:
        _give_the_usual_loss(members)


STEPS: dict[int, Callable[[Parts], None]] = {2: _to_format_2, 3: _to_format_3, 4: _to_format_4, 5: _to_format_5}
"""By the version that each one leads to."""


def _rows_to_format_4(rows: Content) -> None:
    """Rows have versions of their own. Formats 2 and 3 only added what may be left out."""
    rows.setdefault("levels", [])
    rows["row_ids"] = rows.pop("numbers")
    _name_the_task(rows)


def _name_as_text(name: str | list[str]) -> str:
    """The name of a column with several levels was stored as a list."""
    return name if isinstance(name, str) else str(tuple(name))


def _name_the_task(content: Content) -> None:
    """Only the keys told the tasks apart. Numeric predictions had no floor."""
    if "classes" in content:
        content["task"] = "classification"
    elif "spread" in content:
        content.update(task="regression", floor=None)
    elif "arena" in content:
        content["task"] = "control"


PARSING_UP_TO_FORMAT_2 = {
    "scales_percentages": False,
    "keeps_decimal_mark": False,
    "keeps_floats_among_text": False,
    "infers_century": False,
    "checks_date_order": False,
    "unifies_categories": False,
    "matches_integer_names": False,
}
"""The fields of `ParsingRules`. Formats 3 and 4 mark such a model with `is_old`, if it was saved again."""
EVERY_CALENDAR_PART = ("weekday", "month", "day of the month", "time of day")
MOST_CATEGORIES = 50
FAR_OUT_DEVIATIONS = 100
BELOW_ALL_VALUES = -1e9


def _spell_out_preprocessing(preprocessing: Content) -> None:
    """Every date had all its parts, and mixed members were given standardised columns."""
    preprocessing["parsing"] = dict(PARSING_UP_TO_FORMAT_2) if preprocessing.pop("is_old") else {}
    preprocessing["standardises_columns"] = True
    steps = dict(preprocessing["steps"])
    for column in preprocessing["columns"]:
        if column["kind"] == "date":
            steps[column["name"]]["calendar"] = list(EVERY_CALENDAR_PART)
    if not preprocessing["familiar"]:
        preprocessing["familiar"] = [[name, _profile_from(step)] for name, step in steps.items()]
    for _, profile in preprocessing["familiar"]:
        profile.update(rows=0, histogram=None)  # nothing was stored that would show a shift


def _profile_from(step: Content) -> Content:
    """A column's profile for detecting drift, which formats 1 and 2 lack. In doubt, it takes the side of no warning."""
    profile: Content = {"unseen": 0.0, "least": None, "most": None}
    if "levels" in step:
        profile["gaps"] = float("" in step["levels"])
        profile["unseen"] = float(len(step["levels"]) == MOST_CATEGORIES)
        return profile
    profile["gaps"] = float(step["flag"])
    if step["spread"] != 1:  # a column that is unscaled or constant tells nothing of its range
        reach = FAR_OUT_DEVIATIONS * step["spread"]
        profile.update(least=step["centre"] - reach, most=step["centre"] + reach)
    return profile


def _give_the_usual_loss(content: Any) -> None:
    """Members of every kind, at any depth, were refitted under their task's usual loss, which None stands for."""
    if isinstance(content, list):
        for item in content:
            _give_the_usual_loss(item)
    if not isinstance(content, dict):
        return
    if "refit" in content:  # NEAT networks
        content["refit"].append(None)
    if "schooling" in content:  # layered networks
        content["schooling"]["loss_name"] = None
    if "allowance" in content:  # a member of a mixed ensemble
        content["loss_name"] = None
    for key in ("members", "folds", "other_folds", "team"):
        _give_the_usual_loss(content.get(key))


def _give_no_features(mixed: Content) -> None:
    """No fold of mixed members had any evolved features."""
    mixed["features"] = {"features": [], "by_fold": [], "for_refit": []}
    for member in mixed["members"]:
        member.update(sees_features=False, feature_sets=[[] for _ in member["models"]])


def _spell_out_encoder(encoder: Content) -> None:
    """Columns came standardised and were not clipped, and trees read a missing value as the lowest of all."""
    numeric_count = len(encoder["numbers"])
    column_count = len(encoder["levels"])
    no_bounds = np.repeat([[-np.inf], [np.inf]], column_count, axis=1)
    encoder.update(
        centres=np.zeros(numeric_count),
        spreads=np.ones(numeric_count),
        crowded=np.zeros(0, np.int64),
        tree_fills=np.full(numeric_count, BELOW_ALL_VALUES),
        tree_flagged=np.zeros(0, np.int64),
        extrapolation={"edges": no_bounds, "slopes": np.zeros((2, column_count)), "limits": no_bounds},
    )


# ---- Results: `study.json`, and the tidy files beside it ----

METRIC_FIELDS = ("label", "greater_is_better", "bounds", "has_units", "decimals")
METRICS_UP_TO_RESULTS_3: dict[str, tuple[Any, ...]] = {
    "accuracy": ("classification", "accuracy", True, [0, 1], False, 3),
    "balanced_accuracy": ("classification", "balanced accuracy", True, [0, 1], False, 3),
    "f1_macro": ("classification", "macro F1", True, [0, 1], False, 3),
    "matthews_corrcoef": ("classification", "Matthews correlation", True, [-1, 1], False, 3),
    "roc_auc": ("classification", "ROC AUC", True, [0, 1], False, 3),
    "log_loss": ("classification", "log loss", False, [0, None], False, 3),
    "rmse": ("regression", "RMSE", False, [0, None], True, 3),
    "mae": ("regression", "MAE", False, [0, None], True, 3),
    "r2": ("regression", "R²", True, [None, 1], False, 3),
    "reward": ("control", "reward", True, [None, None], False, 1),
}
"""Each metric's task, and then its `METRIC_FIELDS`."""
TIDY_FILES_SINCE = {"predictions": 2, "ambiguity": 2, "jackknife": 2}
"""The first version of the results that has each of these files."""


def upgrade_study(description: Content) -> None:
    """Bring the content of `study.json` up to date, in place. Its `version` stays that of the files on disk."""
    if description["version"] < 4:  # format 4 describes the metric, so that results open without a user's plug-in
        for experiment in description["experiments"]:
            task, *details = METRICS_UP_TO_RESULTS_3[experiment["metric"]]
            experiment["task"] = task
            experiment["metric_details"] = dict(zip(METRIC_FIELDS, details, strict=True))


def has_tidy_file(name: str, version: int) -> bool:
    """Whether results of this `version` must have such a file. If not, it counts as one without rows."""
    return version >= TIDY_FILES_SINCE.get(name, 1)


def upgraded_tidy(frame: "pd.DataFrame", columns: list[str]) -> "pd.DataFrame":
    """A tidy file with all of its current `columns`. Formats 2 and 3 added some, which are empty in earlier results."""
    return frame.assign(**{column: math.nan for column in columns if column not in frame})
