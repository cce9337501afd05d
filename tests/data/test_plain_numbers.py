"""The quick reading of plain numbers gives what the general reading gives."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.numerals import Numerals
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError

CELLS = ["0", "007", "-12", "1.5", "1.125", "-0.125", "1234.567", "1.125e2", "2E-3", "1e999", "", "NA", None, "1\n2"]
CELLS += ["1,5", "1,125", "+1.125", "-", "unknown", "-nan", "inf", "1.2.3", "0x1"]
COLUMNS = [Column("x", "number", mark, low=low, high=low) for mark in (".", ",", None) for low in (None, 1.0, 900.0)]


def outcome(cells, column):
    try:
        values, learnt = cells.numbers(column)
    except UserError as error:
        return str(error)
    return values.fillna(-1).to_dict(), learnt, cells.evidence()


@settings(max_examples=250, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(CELLS), min_size=1, max_size=4),
    st.sampled_from(COLUMNS),
    st.sampled_from([None, ".", ","]),
)
def test_both_readings_agree(texts, column, decimal):
    series = pd.Series(texts, dtype="str", name="x")
    quick = Numerals(series, Reading(decimal=decimal), "t")
    general = Numerals(series, Reading(decimal=decimal), "t")
    general.plain = None
    assert outcome(quick, column) == outcome(general, column)


def test_ordinary_numbers_are_plain():
    assert Numerals(pd.Series(["1.5", "", "-2e3"], dtype="str"), Reading(), "t").plain.values[2] == -2000
    assert Numerals(pd.Series(["1,5", "n.a.", "7"], dtype="str"), Reading(), "t").plain.values[0] == 1.5


@pytest.mark.parametrize("stray", ["-nan", "inf", "1.2.3", "1,5", "$4", "0x1", "1_0"])
def test_a_stray_far_down_a_column_is_noticed(stray):
    assert Numerals(pd.Series(["1.5"] * 40 + [stray], dtype="str"), Reading(), "t").plain is None
