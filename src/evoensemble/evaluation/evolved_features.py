"""A model's evolved features, in the names of the user's columns."""

import pandas as pd

from evoensemble.data.preprocessing import Preprocessing
from evoensemble.members.base import Members
from evoensemble.reporting.table import Table

MOST_SHOWN = 10
CAPTION = (
    "A gain is the share of the loss that the feature removed on rows that did not breed it, while the search ran. "
    "Each fold evolves its own, so several may say the same, and their gains do not add up."
)


def evolved_features(members: Members, preprocessing: Preprocessing) -> pd.DataFrame:
    """The `formula` and the `gain` of each one that some member reads, the highest gain first."""
    describe = getattr(members, "described_features", None)  # only members of mixed families have any
    rows = describe(_column_names(preprocessing)) if describe else []
    return pd.DataFrame(rows, columns=["formula", "gain"]).astype({"gain": float})


def feature_table(features: pd.DataFrame) -> Table:
    """The first few of `evolved_features`, to be printed or put in a report."""
    rows = [[formula, f"{gain:.2%}"] for formula, gain in features.head(MOST_SHOWN).itertuples(index=False)]
    title = "Evolved features" + (f", the first {len(rows)} of {len(features)}" if len(features) > len(rows) else "")
    return Table(title=title, header=["Formula", "Gain"], rows=rows, caption=CAPTION, text_columns=1)


def _column_names(preprocessing: Preprocessing) -> list[str]:
    """For each of `Preprocessing.columns`, in which a date is followed by its parts."""
    names = []
    for name, step in preprocessing.steps.items():
        names += [name, *(f"{name}: {part}" for part in step.get("calendar", ()))]
    return names
