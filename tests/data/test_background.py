"""The background has each column's distribution, and none of the rows."""

import numpy as np
import pandas as pd
import pytest

from evoensemble.data.background import OTHER, Background
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.schema import Schema
from evoensemble.data.sources import Reading


def summarised(table, weights=None, **reading):
    schema, values = Schema.infer(table, Reading(**reading), "table")
    return Background.fit(Preprocessing.fit(schema, values), values, weights), schema


def test_it_keeps_shares_quantiles_and_missing_values():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "town": rng.permutation(["a"] * 400 + ["b"] * 200 + [None] * 200),
            "dose": rng.permutation([0.125] * 600 + [np.nan] * 200),
            "income": rng.lognormal(0, 4, 800),
        }
    )
    background, schema = summarised(table, types={"dose": "number"})
    rows = background.table(schema)
    assert rows["town"].fillna("none").value_counts().to_dict() == {"a": 16, "b": 8, "none": 8}
    assert rows["dose"].fillna(-1).value_counts().to_dict() == {0.125: 24, -1: 8}
    shares_below = [(table["income"] < value).mean() for value in np.unique(rows["income"])]
    np.testing.assert_allclose(shares_below, (np.arange(16) + 0.5) / 16, atol=0.025)


def test_a_weight_counts_as_copies_do():
    table = pd.DataFrame({"town": list("aaabbbccc"), "rooms": [1, 1, 1, 2, 2, 2, 5, 5, 5]})
    background, schema = summarised(table, weights=np.repeat([1.0, 1.0, 6.0], 3))
    rows = background.table(schema)
    assert (rows["town"] == "c").mean() == (rows["rooms"] == 5).mean() == 0.75


def test_it_tells_nothing_of_which_values_share_a_row_or_of_a_lone_value():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
    table["name"] = [f"n{number}" for number in range(300)]
    background, schema = summarised(table, types={"name": "category"})
    assert background == summarised(table.apply(rng.permutation), types={"name": "category"})[0]
    rows = background.table(schema)
    assert not np.isin(rows[list("abc")], table[list("abc")]).any()
    assert (rows["name"] == OTHER).mean() == pytest.approx(250 / 300, abs=0.04)


def test_its_table_is_parsed_back_into_its_values():
    rng = np.random.default_rng(0)
    moments = pd.Timestamp("1960-01-01") + pd.to_timedelta(rng.integers(2 * 10**9, size=200), "s")
    table = pd.DataFrame(
        {
            "when": moments.strftime("%d/%m/%Y %H:%M"),
            "clock": moments.strftime("%H:%M:%S"),
            "rate": [f"{rate}%" for rate in rng.integers(99, size=200)],
            "price": [f"{price:.2f}".replace(".", ",") for price in rng.normal(50, 9, 200)],
            "agreed": rng.choice(["Yes", "No"], 200),
            "town": rng.choice(["Paris", "ROME"], 200),
        }
    ).mask(rng.random((200, 6)) < 0.2)
    background, schema = summarised(table)
    assert len(schema.used) == 6
    parsed = schema.parse(background.table(schema), Reading(), "background")
    pd.testing.assert_frame_equal(parsed, background.values(schema), rtol=1e-12)
