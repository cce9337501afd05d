import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoensemble.data import limits
from evoensemble.data.dataset import read_dataset
from evoensemble.data.io import table_file as files
from evoensemble.data.sources import TableSource
from evoensemble.storage.spreadsheet import quote, unquote
from evoensemble.utils.errors import UserError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "income": RNG.uniform(500, 9000, 24).round(2),
        "age": np.where(np.arange(24) == 3, np.nan, RNG.integers(20, 80, 24)),
        "town": RNG.choice(["Zürich", "Le Havre", "Ames, Iowa"], 24),
        "smoker": RNG.random(24) < 0.5,
        "seen": pd.to_datetime("2020-01-05") + pd.to_timedelta(np.arange(24) * 9, "D"),
        "label": ["sí", "No way"] * 12,
    }
)


def read(tmp_path, content, target="label", **reading):
    path = tmp_path / "table"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_dataset(TableSource(path=str(path), target=target, **reading))


def binary(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def text(**options):
    return TABLE.to_csv(index=False, **options)


def arff():
    header = "% a note\n@RELATION t\n" + "".join(f"@attribute '{name}' string\n" for name in TABLE) + "@data\n"
    return header + text(header=False, quotechar="'", na_rep="?", quoting=csv.QUOTE_NONNUMERIC)


SAVED = {
    "semicolons and decimal commas": lambda: text(sep=";", decimal=","),
    "quoted decimal commas": lambda: text(decimal=","),
    "tabs": lambda: text(sep="\t"),
    "pipes": lambda: text(sep="|"),
    "spaces": lambda: text(sep=" ", na_rep="NA", quoting=csv.QUOTE_NONNUMERIC).replace('" ', '"   '),
    "gzip": lambda: gzip.compress(text().encode()),
    "byte-order mark and CRLF": lambda: text(lineterminator="\r\n").encode("utf-8-sig"),
    "carriage returns": lambda: text(lineterminator="\r"),
    "UTF-16": lambda: text(sep="\t").encode("utf-16"),
    "Windows-1252": lambda: text().encode("cp1252"),
    "all quoted": lambda: text(quoting=csv.QUOTE_ALL),
    "thousands": lambda: TABLE.assign(income=TABLE["income"].map("{:,.2f}".format)).to_csv(index=False),
    "German thousands": lambda: TABLE.assign(
        income=[f"{n:,.2f}".translate({44: 46, 46: 44}) for n in TABLE["income"]]
    ).to_csv(index=False, sep=";", decimal=","),
    "currency": lambda: TABLE.assign(income=[f"{n:,.2f} €".replace(",", "\u00a0") for n in TABLE["income"]]).to_csv(
        index=False
    ),
    "accents typed in two ways": lambda: text().replace("í", "i\u0301", 2).replace("Le Havre", "Le\u00a0Havre", 1),
    "blank rows": lambda: "\n" + text().replace("\n", "\n,,,,,\n\n", 3),
    "title": lambda: "Patients, 2020\nexported today,,,,,\n\n" + text(),
    "sep line": lambda: "sep=;\n" + text(sep=";"),
    "stray spaces": lambda: text(sep=";").replace(";", " ; "),
    "trailing delimiters": lambda: text().replace("\n", ",\n"),
    "upper-case names": lambda: text(header=[name.upper() for name in TABLE]),
    "index column": lambda: TABLE.to_csv(),
    "yes and no": lambda: text(na_rep="n/a").replace("True", "yes").replace("False", "NO"),
    "day first": lambda: text(date_format="%d/%m/%Y"),
    "month first": lambda: text(date_format="%m/%d/%y"),
    "month names": lambda: text(date_format="%d %b %Y"),
    "Excel": lambda: binary(lambda file: TABLE.to_excel(file, index=False, startrow=2)),
    "Parquet": lambda: binary(TABLE.to_parquet),
    "ARFF": arff,
}


@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_clean_result(tmp_path, way, monkeypatch):
    monkeypatch.setattr(files, "CELLS_AT_ONCE", 60)
    dataset = read(tmp_path, SAVED[way]())
    days = (TABLE["seen"] - pd.Timestamp("1970-01-01")).dt.days
    expected = TABLE.drop(columns="label").assign(
        town=TABLE["town"].str.lower(), smoker=TABLE["smoker"] * 1.0, seen=days * 1.0
    )
    pd.testing.assert_frame_equal(dataset.values.rename(columns=str.lower).reset_index(drop=True), expected)
    assert np.array(dataset.classes)[dataset.labels].tolist() == TABLE["label"].tolist()


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.floats(-1e9, 1e9), st.integers(-99, 99), st.sampled_from(["a b", 'q"t', "x,y", "é;|", "two\nlines"])
        ),
        min_size=6,
        max_size=15,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_generated_tables_round_trip(tmp_path_factory, rows, delimiter, decimal, encoding, ending, zipped):
    frame = pd.DataFrame([(0.5, 100, "z"), *rows], columns=["real", "whole", "word"])
    frame["label"] = np.arange(len(frame)) % 2
    content = frame.to_csv(index=False, sep=delimiter, decimal=decimal, lineterminator=ending).encode(encoding)
    dataset = read(tmp_path_factory.mktemp("table"), gzip.compress(content) if zipped else content)
    assert dataset.values.to_numpy().tolist() == frame.iloc[:, :3].to_numpy().tolist()


def test_accountants_negative_numbers(tmp_path):
    assert read(tmp_path, column("(1.5)", "2.5-", "−3", "4")).values["x"].tolist() == [-1.5, -2.5, -3, 4]


def test_without_a_header_columns_are_numbered(tmp_path):
    dataset = read(tmp_path, "".join(f"{n}.5  {n % 3}   ?  {'ab'[n % 2]}\n" for n in range(8)), target=4)
    assert (len(dataset), list(dataset.values), dataset.classes) == (8, ["1", "2"], ("a", "b"))


def test_useless_columns_and_rows_are_left_out_and_named(tmp_path):
    extra = TABLE.assign(patient_id=RNG.permutation(24), note=[f"came by on day {n}" for n in range(24)], site="A")
    extra["label"] = ["007", "None", "=1+1", "?", *["007", "None"] * 10]
    dataset = read(tmp_path, extra.to_csv(index=False))
    notes = " ".join(dataset.notes)
    for said in [
        "'patient_id' is left out (an identifier)",
        "'note' is left out (free text)",
        "'site' is left out (constant)",
        "1 of 24 rows have no label",
        "'=1+1' (1)",
    ]:
        assert said in notes
    assert dataset.classes == ("007", "=1+1", "None") and 3 not in dataset.row_ids
    assert "patient_id" in read(tmp_path, extra.to_csv(index=False), types={"Patient_ID": "number"}).values


def column(*cells, delimiter=";"):
    return f"x{delimiter}label\n" + "".join(f"{cell}{delimiter}{'ab'[n % 2]}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("content", "said", "override"),
    [
        ("", "is empty", None),
        ("x,label\n", "is empty", None),
        ("x,label\n1,a\n2\n3,b\n", "ragged: line 3", None),
        ("x,label\n1,a\n2,b,9\n3,b\n", "ragged: line 3", None),
        ('x,label\n1,a\n2,b\n3,"a\n4,b\n5,a\n', "unclosed quote", None),
        ("x,label\n1,a\n2,a\n", "a single class", None),
        ("x,x,label\n1,2,a\n", "two columns named 'x'", None),
        ("x,lable\n1,a\n2,b\n", "Did you mean 'lable'", None),
        ("x,label\n1,a\nx,label\n2,b\n", "repeats its header on line 3", None),
        (b"\x00\x01\x02", "is not text", None),
        (gzip.compress(text().encode(), mtime=0)[:-30], "that the file is whole", None),
        (b"PK\x03\x04 broken", "is damaged", None),
        (b"PAR1 broken", "damaged Parquet", None),
        (column(1, "-inf", 3), "line 3, column 'x': the value is infinite", None),
        (column("1,5", "2.5", 3), "is not a number with the decimal mark", None),
        (column("1.234", "5.678", 9), "is ambiguous.*`decimal`", {"decimal": ","}),
        (column("01/02/2020", "03/04/2020", "03/04/2020"), "is ambiguous.*`date_format`", {"date_format": "%d/%m/%Y"}),
        (column(*range(20), "12 kg"), "line 22, column 'x': '12 kg' is not a number", {"missing": ["12 kg"]}),
        ("a;b,label\nx;y,p\nz;w,q\nz;w,q\n", "is ambiguous.*`delimiter`", {"delimiter": ","}),
        (
            "x,label\n" + "".join(f"{n % 5},{n / 7}\n" for n in range(30)) + "1,high\n",
            "line 32, column 'label': 'high' is not a number",
            {"types": {"label": "category"}},
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_or_ambiguous_file_gets_its_cause_and_can_be_overridden(tmp_path, content, said, override):
    with pytest.raises(UserError, match=said) as caught:
        read(tmp_path, content)
    assert "table" in str(caught.value)
    if override:
        assert len(read(tmp_path, content, **override)) >= 3


@pytest.mark.parametrize(("what", "limit"), [("bytes", 800), ("rows", 23), ("columns", 5), ("classes", 1)])
@pytest.mark.parametrize("way", ["gzip", "Excel", "Parquet"])
def test_limits_refuse(tmp_path, monkeypatch, what, limit, way):
    monkeypatch.setitem(limits.LIMITS, what, limit)
    with pytest.raises(UserError, match=f"more than {limit} {what}"):
        read(tmp_path, SAVED[way]())


@given(st.text("'=+-@1a\t", max_size=5))
def test_text_is_never_a_formula_and_comes_back_whole(cell):
    assert unquote(quote(cell)) == cell
    assert not quote(cell).startswith(("=", "@", "\t", "+a", "-a"))
