"""One table in every format."""

import pandas as pd

from evoensemble.reporting.table import Table


def test_users_text_stays_text_in_every_format(tmp_path):
    table = Table("<b>", ["Name"], [["=1+1"], ["<img src=x> a|b $\\input{x}_ [l](u)"]], caption="<i>", name="t")
    table.save(tmp_path)
    saved = {path.suffix: path.read_text() for path in tmp_path.glob("t.*")}
    assert "'=1+1" in saved[".csv"] and not any(tag in saved[".html"] for tag in ("<img", "<b>", "<i>"))
    assert r"\<img src=x> a\|b" in saved[".md"] and r"\](u)" in saved[".md"]
    assert r"\$\textbackslash{}input\{x\}\_" in table.latex("study")


def test_a_terminal_gets_no_control_characters_and_numbers_on_the_right():
    table = Table("Title", ["Name", "Score"], [["\x1b[2J", "0.5"], ["b", "10.25"]], caption="How to read it.")
    assert table.text().splitlines() == [
        "Title",
        "  Name     Score",
        "  \\x1b[2J    0.5",
        "  b        10.25",
        "How to read it.",
    ]


def test_empty_columns_are_left_out_and_the_others_keep_their_order():
    table = Table.from_records("", [{"a": "1", "b": "", "c": ""}, {"c": "3", "d": "4"}])
    pd.testing.assert_frame_equal(table.frame, pd.DataFrame({"a": ["1", ""], "c": ["", "3"], "d": ["", "4"]}))
