"""A model's evolved features, in the names of the user's columns."""

import pandas as pd

from evoensemble.data.preprocessing import Preprocessing
from evoensemble.members.base import Members
from evoensemble.reporting.table import Formatted, Table

MOST_SHOWN = 10
ABOUT_GAINS = (
    "A gain is the share of the loss that the feature removed on rows that did not breed it, while the search ran. "
    "Each fold evolves its own, so several may say the same, and their gains do not add up."
)


def evolved_features(members: Members, preprocessing: Preprocessing) -> pd.DataFrame:
    """The `formula` and the `gain` of each one that some member reads, the highest gain first."""
    describe = getattr(members, "described_features", None)  # only members of mixed families have any
    rows = describe(preprocessing.column_names) if describe else []
    return pd.DataFrame(rows, columns=["formula", "gain"]).astype({"gain": float})


def feature_table(features: pd.DataFrame) -> Table:
    """The first few of `evolved_features`, to be printed or put in a report."""
    rows = [
        [formula, Formatted(f"{gain:.2%}", {"{}": gain})]
        for formula, gain in features.head(MOST_SHOWN).itertuples(index=False)
    ]
    title = "Evolved features" + (f", the first {len(rows)} of {len(features)}" if len(features) > len(rows) else "")
    return Table(title=title, header=["Formula", "Gain"], rows=rows, caption=ABOUT_GAINS, text_columns=1)
