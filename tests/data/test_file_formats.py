import codecs
import datetime
import gzip
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from pyarrow import parquet

from evoensemble.data import limits
from evoensemble.data.dataset import read_dataset
from evoensemble.data.io import table_file as files
from evoensemble.data.io import text
from evoensemble.data.io.table_file import TableFile
from evoensemble.data.sources import Reading, TableSource
from evoensemble.utils.errors import UserError


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Read in many small parts, as a large file is."""
    monkeypatch.setattr(files, "CELLS_AT_ONCE", 6)
    monkeypatch.setattr(text, "BLOCK", 16)
    return tmp_path / "table"


def read(path, content=None, known=(), **reading):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return TableFile(path, Reading(**reading), known).read()


def columns(frame):
    return {name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame}


HEADER = """% a note
@RELATION\tshop floor % another
@attribute 'the maker' {"d'Arc", 'say "hi"' , '5% off', NA}  % a third
@attribute\tgrade\t{1,2,3}
@ATTRIBUTE count integer [0, 9]
@attribute note string
@attribute case{Ab,aB}

@data % rows follow
"""
ROWS = {
    "commas": """"d'Arc",1,0,'a, b',Ab\n'say "hi"',3,2.5,?,aB\n'5% off',?,?,c,Ab\nNA,1,7,'it\\'s',aB\n""",
    "comments": """"d'Arc",1,0,'a, b',Ab % it's, 1\n%\n'say "hi"',3,2.5,?,aB%2\n'5% off',,,c,Ab\nNA,1,7,"it's",aB\n""",
    "tabs": """"d'Arc"\t1\t0\t'a, b'\tAb\n'say "hi"'\t3\t2.5\t?\taB\n'5% off' ,\t?, ?, c, Ab\nNA\t1\t7\t"it's"\taB\n""",
    "sparse": """{3 'a, b'}\n{0 'say "hi"',1 3,2 2.5,3 ?,4 aB}\n{0 '5% off',1 ?,2 ?,3 c}\n{0 NA,2 7,3 "it's",4 aB}\n""",
}
EXPECTED = {
    "the maker": ["d'Arc", 'say "hi"', "5% off", "NA"],
    "grade": ["1", "3", None, "1"],
    "count": [0, 2.5, None, 7],
    "note": ["a, b", None, "c", "it's"],
    "case": ["Ab", "aB", "Ab", "aB"],
}


@pytest.mark.parametrize("way", ROWS)
def test_arff_keeps_its_values_and_declared_types(path, way):
    frame = read(path, gzip.compress(("% a long header\n" * 400 + HEADER + ROWS[way]).encode()))
    assert columns(frame) == EXPECTED and frame.index[0] == 410
    assert frame.attrs["declared"] == list(frame.select_dtypes("category")) == ["the maker", "grade", "case"]


@pytest.mark.parametrize("way", ["commas", "tabs", "sparse"])
def test_arff_weights_are_passed_over_with_a_warning(path, way):
    with pytest.warns(UserWarning, match="weights, which are not used"):
        assert columns(read(path, HEADER + ROWS[way].replace("\n", ", {0.5}\n"))) == EXPECTED


@pytest.mark.parametrize(
    ("pattern", "cell"),
    [
        ("", "2001-04-03T12:30:00"),
        ('"dd/MM/yyyy HH:mm"', "'03/04/2001 12:30'"),
        ("\"MMddyyyy'T'HHmm\"", "04032001T1230"),
    ],
)
def test_arff_dates_follow_their_format(path, pattern, cell):
    frame = read(path, f"@relation r\n@attribute day date {pattern}\n@attribute x real\n@data\n{cell},1\n?,2\n")
    assert columns(frame)["day"] == [datetime.datetime(2001, 4, 3, 12, 30), None]


def test_arff_keeps_long_integers_and_puts_no_short_year_in_the_future(path):
    header = "@relation r\n@attribute born date dd.MM.yy\n@attribute serial numeric\n@data\n"
    with pytest.warns(UserWarning, match="two-digit years"):
        frame = read(path, f"{header}01.02.68,{2**57 + 1}\n01.02.03,?\n")
    assert frame["born"].dt.year.tolist() == [1968, 2003] and columns(frame)["serial"] == [2**57 + 1, None]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (HEADER + "NA,1,7,c\n", "line 10: it does not hold the 5 values"),
        (HEADER + "NA,4,7,c,Ab\n", "line 10: it holds a value that its attribute does not declare"),
        (HEADER + "NA 1 7 c Ab\n", "line 10: it is not valid ARFF"),
        (HEADER + "NA,1,seven,c,Ab\n", "line 10, column 'count': 'seven'"),
        (HEADER.replace("string", "relational"), "line 6: 'note' has the type relational"),
        (HEADER.replace("@data", ""), "not valid ARFF"),
    ],
)
def test_a_bad_arff_file_has_its_line_named(path, content, said):
    with pytest.raises(UserError, match=said):
        read(path, content)


def test_parquet_keeps_its_types(path):
    given = {
        "day": [datetime.date(1950, 2, 1), None, datetime.date(2020, 1, 2)],
        "wait": [datetime.timedelta(hours=30), None, datetime.timedelta(0)],
        "clock": [datetime.time(8, 30), None, datetime.time(23)],
        "price": [Decimal("1.234"), None, Decimal("0.100")],
        "serial": [2**60 + 1, None, 3],
        "flag": [True, None, False],
        "region": pa.array(["NA", None, "na"]).dictionary_encode(),
    }
    parquet.write_table(pa.table(given), path, row_group_size=1)
    frame = read(path)
    days = [datetime.datetime(1950, 2, 1), None, datetime.datetime(2020, 1, 2)]
    assert columns(frame) == given | {"day": days, "price": [1.234, None, 0.1], "region": ["NA", None, "na"]}
    assert [dtype.kind for dtype in frame.dtypes] == list("MmOfibO")
    assert frame.attrs["declared"] == list(frame.select_dtypes("category")) == ["region"]


def test_parquet_keeps_integer_categories_under_names_that_are_not_text(path):
    pd.DataFrame({5: pd.Categorical([10, None, 30, 10]), 7: [1, 2, 3, 4]}).to_parquet(path)
    frame = read(path)
    assert columns(frame) == {"5": [10, None, 30, 10], "7": [1, 2, 3, 4]}
    assert frame.attrs["declared"] == list(frame.select_dtypes("category")) == ["5"]


@pytest.mark.parametrize(
    ("index", "named"),
    [
        (pd.Index([9, 2, 4, 1] * 2), {}),
        (pd.RangeIndex(10, 26, 2, name="visit"), {"visit": list(range(10, 26, 2))}),
        (pd.MultiIndex.from_arrays([list("abcdefgh"), range(8)], names=["site", None]), {"site": list("abcdefgh")}),
    ],
)
def test_a_parquet_index_is_marked_if_it_has_a_name_and_else_dropped(path, index, named):
    pd.DataFrame({"x": range(8)}, index).to_parquet(path)
    frame = read(path)
    assert columns(frame) == {"x": list(range(8))} | named and frame.attrs["index"] == list(named)


def test_an_index_is_a_feature_only_when_asked_for(path):
    table = pd.DataFrame({"site": list("ppqq"), "label": list("abab"), "x": [3, 1, 4, 1]})
    table.set_index(["site", "label"]).to_parquet(path)
    dataset = read_dataset(TableSource(path=str(path), target="label"))
    assert list(dataset.values) == ["x"] and "'site' is left out (the table's index)" in dataset.notes[0]
    assert "site" in read_dataset(TableSource(path=str(path), target="label", types={"site": "category"})).values


def test_a_workbook_keeps_dates_times_and_durations(path):
    given = {
        "day": [datetime.datetime(1950, 2, 1), None, datetime.datetime(2020, 1, 2, 6)],
        "clock": [datetime.time(8, 30), None, datetime.time(23)],
        "wait": [datetime.timedelta(hours=30), None, datetime.timedelta(minutes=5)],
        "label": ["a", "b", "a"],
    }
    book = Workbook()
    for row in ["# by", "the", "night", "shift"], list(given), *zip(*given.values(), strict=True):
        book.active.append(["n/a" if cell is None else cell for cell in row])
    book.save(path)
    values = read_dataset(TableSource(path=str(path), target="label", date_format="%d/%m/%Y")).values
    assert columns(values) == {
        "day": [-7274, None, 18263.25],
        "clock": [8.5 * 3600, None, 23 * 3600],
        "wait": [30 * 3600, None, 5 * 60],
    }


def test_parquet_keeps_far_timestamps_and_nanosecond_times(path):
    days = [datetime.datetime(1500, 1, 1), datetime.datetime(9999, 12, 31)]
    table = pa.table({"day": days, "clock": pa.array([1, 3600 * 10**9 + 7], pa.time64("ns"))})
    parquet.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert columns(read(path)) == {"day": days, "clock": [datetime.time(0), datetime.time(1)]}


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_when_asked_for(path, state):
    book = Workbook()
    lookup = book.create_sheet("lookup")
    lookup.sheet_state = state
    for sheet, header in (book.active, ["x", "y"]), (lookup, ["key", "value"]):
        sheet.append(header)
        sheet.append([1, 2])
    book.save(path)
    assert list(read(path)) == ["x", "y"]
    assert list(read(path, sheet="lookup")) == ["key", "value"]


@pytest.mark.parametrize("number", [1e12, -1e12])
def test_a_number_too_large_for_its_time_format_is_named(path, number):
    book = Workbook()
    book.active.append(["wait", "y"])
    book.active.append([number, 2])
    book.active["A2"].number_format = "[h]:mm:ss"
    book.save(path)
    with pytest.raises(UserError, match="too large to be one"):
        read(path)


BODY = "Ann van Dam,31,a\nBo de Wit,45,b\nCy ter Horst,52,a\n"


@pytest.mark.parametrize(
    "above",
    [
        "# made today\n# by me\n",
        "// one, two, three\n\n",
        '% a 5" disk, and ,"more\n#\n',
        "# again; and; again\n" * 400,
        "# padded, by,\n# a spreadsheet,,\n",
        "Staff by age\nsecond of two\nnot for print\n",
    ],
    ids=lambda above: above[:12],
)
def test_comments_and_titles_above_a_table_are_left_out(path, above):
    frame = read(path, f"{above}name,age,label\n{BODY}")
    assert list(frame) == ["name", "age", "label"] and frame["age"].tolist() == ["31", "45", "52"]
    assert frame.index[0] == above.count("\n") + 2


def test_a_header_or_a_row_may_look_like_a_comment(path):
    assert list(read(path, f"# a note\n# name,age,label\n{BODY}")) == ["# name", "age", "label"]
    assert list(read(path, f"#,age,label\nAl,old,b\n{BODY}", known=["label"])) == ["#", "age", "label"]
    assert read(path, "#f00,1.5,a\n#0f0,2.5,b\nblue,3.5,a\n")["1"].tolist() == ["#f00", "#0f0", "blue"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("mark", "encoding", "word"),
    [
        (b"", "utf-8", "Ã©¤¤¶ 漢字"),
        (b"", "cp1252", "é"),
        (b"", "cp1252", "€ Šœ ¿ñ"),
        *((codecs.BOM_UTF8.decode().encode(code), code, "😀漢é") for code in ["utf-8", "utf-16-le", "utf-16-be"]),
        (codecs.BOM_UTF32_LE, "utf-32-le", "😀é"),
        (codecs.BOM_UTF32_BE, "utf-32-be", "😀é"),
    ],
)
def test_the_encoding_is_found_however_late_it_shows(path, pack, mark, encoding, word):
    for plain in 0, 1, 2, 40:
        content = "x,word\n" + "1,abc\n" * plain + f"2,{word}"
        assert columns(read(path, pack(mark + content.encode(encoding))))["word"] == ["abc"] * plain + [word]


@settings(max_examples=200)
@given(st.text(st.characters(codec="utf-8", min_codepoint=1)))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any text"
    path.write_bytes(content.encode())
    assert text.TextFile(path, "table", None, any_length=False).encoding == "utf-8"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_the_sample_that_settles_the_encoding_splits_no_character(path, monkeypatch, encoding):
    for size in range(16, 64, 4):
        monkeypatch.setattr(text, "SAMPLE_BYTES", size)
        assert read(path, ("x,word\n" + "1,é😀漢\n" * 9).encode(encoding))["word"].tolist() == ["é😀漢"] * 9


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_ascii_rows_do_not_use_up_the_sample(path, monkeypatch, pack, encoding):
    monkeypatch.setattr(text, "SAMPLE_BYTES", 32)
    content = "x,word\n" + "1,abc\n" * 200 + "2,“café” €\n3,abc\n"
    assert read(path, pack(content.encode(encoding)))["word"].tolist()[-2:] == ["“café” €", "abc"]


def test_an_unknown_code_page_is_asked_for(path):
    content = "x,word\n1,こんにちは、\n".encode("shift_jis")
    with pytest.raises(UserError, match="Set `encoding`"):
        read(path, content)
    assert read(path, encoding="shift_jis")["word"].tolist() == ["こんにちは、"]


def test_too_many_rows_are_refused_before_they_are_split(path, monkeypatch):
    content = "Title\n\nx,note\n" + '1,"two\nlines"\n\n,\n' * 20
    monkeypatch.setitem(limits.LIMITS, "rows", 20)
    assert len(read(path, content)) == 20
    path.write_text(content + "2,more\n")
    with pytest.raises(UserError, match="more than 20 rows"):
        next(TableFile(path, Reading()).chunks())
    assert len(TableFile(path, Reading(), every_row=True).read()) == 41
