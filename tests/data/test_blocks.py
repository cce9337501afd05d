"""Splitting a file in blocks gives what the `csv` module gives row by row: the same cells, lines and messages."""

import csv
import io
import random

import pandas as pd
import pytest

from evoensemble.data.io import dialect
from evoensemble.data.io.body import Body
from evoensemble.data.io.table_file import TableFile
from evoensemble.data.io.text import LineReader
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError

HEADER = ["a", "b", "c"]
ODD_CELLS = ["", " ", " 5", "5 ", '"a,b"', ' "a,b"', '"x\ny"', '"q""r"', 'a"b', '"a"b', '" s"', '"e\n"', "é", "\ufeffz"]
ODD_LINES = ["", ",,", " ,\t,\u00a0", "a,b,c", "1,2", "1,2,3,", "1,2,3,4", "1, 2, 3", '1,2,"open']


def messy_text(rng):
    def cell():
        return rng.choice(ODD_CELLS) if rng.random() < 0.1 else str(rng.randrange(100))

    lines = [rng.choice(ODD_LINES) if rng.random() < 0.1 else f"{cell()},{cell()},{cell()}" for _ in range(5)]
    return "\n".join(["0,0,0", *lines]) + rng.choice(["", "\n", "\n\n"])


def outcome(frames):
    try:
        return pd.concat(frames).to_dict("split")
    except UserError as error:
        return str(error)


@pytest.mark.parametrize("cells_at_once", [1, 1000])
def test_blocks_are_split_as_rows_are(cells_at_once):
    rng = random.Random(cells_at_once)
    for case in range(120):
        text = messy_text(rng)
        body = Body(HEADER, "t", keeps_empty_rows=case % 2 == 0, cells_at_once=cells_at_once)
        rows = dialect.split(LineReader(io.StringIO(text), "t"), ",")
        try:
            expected = outcome(body.from_rows(rows))
        except csv.Error:
            continue
        assert outcome(body.from_text(LineReader(io.StringIO(text), "t"), ",")) == expected, text


def test_ordinary_lines_are_not_split_one_by_one(tmp_path, monkeypatch):
    monkeypatch.delattr(Body, "from_rows")
    path = tmp_path / "table.csv"
    path.write_bytes(b'Title\r\n\r\nname,age,city\r\n"Dam, Ann",31,Ede\r\n\r\n,45,Oss\r\nCy,52,\r\n\r\n')
    frame = TableFile(path, Reading()).read()
    assert frame["name"].to_dict() == {4: "Dam, Ann", 6: "", 7: "Cy"}
