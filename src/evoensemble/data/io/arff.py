"""Reading ARFF files, dense or sparse.

liac-arff decodes them. It knows no inline comment, tab, row weight or date, and would round an `integer` in silence.
So it is given simplified lines, in which all but nominal attributes are strings, and the types are applied afterwards.
"""

import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import arff
import pandas as pd

from evoensemble.data.io import dialect
from evoensemble.data.parsing.cells import ANY_MISSING
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError

QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
"""Text in single or double quotes, where a backslash escapes the next character."""
ESCAPE = re.compile(r"\\(.)")
BEFORE_COMMENT = re.compile(rf"(?:(?<!\w){QUOTED}|[^%])*+")
"""All up to the first % outside quotes. The apostrophe of a word such as d'Arc opens no quote."""
QUOTED_OR_SEPARATOR = re.compile(rf"(?P<quoted>{QUOTED})|\s*[,\t]\s*")
ATTRIBUTE = re.compile(
    rf"""
    @attribute \s+ (?P<name> {QUOTED} | [^\s{{]+ ) \s*
    (?: \{{ (?P<levels> .* ) \}}                     # a nominal attribute lists its values,
      | (?P<kind> [a-z]+ ) \s* (?P<pattern> .* )     # and any other names its type
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
ROW_WEIGHT = re.compile(
    r"""
    (?<= [^\s,] ) [\s,]*              # after the last value,
    \{ \s* [-+.\deE]+ \s* \} $        # a number in braces
    """,
    re.VERBOSE,
)
INT64 = r"-?\d{1,18}"
"""A whole number that is sure to fit in 64 bits."""
NUMERIC_KINDS = ("numeric", "real", "integer")

JAVA_DATE_PART = re.compile(r"'(?P<literal>[^']*)'|(?P<letter>[a-zA-Z])(?P=letter)*")
DATE_CODES = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "EEEE": "%A",
    "EEE": "%a",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "a": "%p",
    "Z": "%z",
    "X": "%z",
    "XX": "%z",
    "XXX": "%z",
}
"""From Java's date patterns to Python's."""


class Attribute(NamedTuple):
    """A column, as the header declares it."""

    name: str
    kind: str
    """One of `NUMERIC_KINDS`, `string` or `date`. It is empty for a nominal attribute."""
    pattern: str
    """What follows the kind, such as a date's format."""


def is_arff(lines: Iterable[str]) -> bool:
    """Whether the first line that is neither blank nor a comment declares a relation."""
    for line in lines:
        text = line.strip()
        if text and not text.startswith("%"):
            return text.lower().startswith("@relation")
    return False


class ArffFile:
    """A reader for one ARFF file.

    Parameters
    ----------
    name : str
        What messages call the file.
    reading : Reading
    facts : dict
        Gains what is found out about the file.
    """

    def __init__(self, name: str, reading: Reading, facts: dict[str, str]) -> None:
        self.name = name
        self.reading = reading
        self.facts = facts
        self.attributes: list[Attribute] = []
        self.line = reading.skip_rows or 0
        """The number of the line that was read last."""

    def frames(self, lines: Iterator[str], cells_at_once: int) -> Iterator[pd.DataFrame]:
        """The table in chunks of about `cells_at_once` cells, indexed by line number."""
        self.facts["format"] = "ARFF"
        try:
            yield from self._frames(lines, cells_at_once)
        except UserError:
            raise
        except (arff.ArffException, ValueError) as error:
            causes = {
                arff.BadDataFormat: f"it does not hold the {len(self.attributes)} values that the header declares",
                arff.BadNominalValue: "it holds a value that its attribute does not declare",
            }
            cause = causes.get(type(error), "it is not valid ARFF")
            raise UserError(f"{self.name}, line {self.line}: {cause}. Mend that line, or the header.") from None

    def _frames(self, lines: Iterator[str], cells_at_once: int) -> Iterator[pd.DataFrame]:
        content = arff.load(self._simplified(lines), return_type=arff.DENSE_GEN)
        names = dialect.column_names([attribute.name for attribute in self.attributes], self.name)
        levels = {}
        for name, (_, declared) in zip(names, content["attributes"], strict=True):
            if isinstance(declared, list):
                levels[name] = list(dict.fromkeys(level for level in declared if level))

        # The library decodes one line at a time, so `self.line` is that of the row which it has just given.
        numbered_rows = ((self.line, values) for values in content["data"])
        rows_at_once = max(1, cells_at_once // len(names))
        while batch := dict(islice(numbered_rows, rows_at_once)):
            frame = pd.DataFrame(list(batch.values()), index=list(batch), columns=names, dtype="str")
            for name, attribute in zip(names, self.attributes, strict=True):
                if name in levels:
                    frame[name] = pd.Categorical(frame[name].replace("", None), levels[name])
                elif attribute.kind != "string":
                    frame[name] = self._typed(frame[name], attribute)
            frame.attrs["declared"] = list(levels)
            yield frame

    def _simplified(self, lines: Iterator[str]) -> Iterator[str]:
        """The lines in the form that the library knows."""
        in_data = False
        for line in lines:
            self.line += 1
            if "%" in line:
                line = BEFORE_COMMENT.findall(line)[0]
            text = line.strip()
            if in_data:
                yield self._simplified_row(text)
            elif text.lower().startswith("@attribute"):
                yield self._simplified_attribute(text)
            elif text.lower().startswith("@relation"):
                yield "@relation table"
            elif text.lower() == "@data":
                in_data = True
                yield text

    def _simplified_attribute(self, text: str) -> str:
        """Record the declaration, and give one that has a plain name and no type but `string`."""
        found = ATTRIBUTE.fullmatch(text)
        if not found:
            raise ValueError(text)
        name = _unquoted(found["name"])
        kind = (found["kind"] or "").lower()
        is_nominal = found["levels"] is not None
        if not is_nominal and kind not in (*NUMERIC_KINDS, "string", "date"):
            raise UserError(
                f"{self.name}, line {self.line}: {name!r} has the type {kind}, which is not a column. "
                "Declare it as numeric, string or date, or list its values."
            )
        self.attributes.append(Attribute(name, kind, pattern=_unquoted(found["pattern"] or "")))
        plain_type = "{" + found["levels"] + "}" if is_nominal else "string"
        return f"@attribute a{len(self.attributes)} {plain_type}"

    def _simplified_row(self, text: str) -> str:
        """The row without its weight, and with commas for tabs."""
        weight = ROW_WEIGHT.search(text) if text.endswith("}") else None
        if weight:
            text = text[: weight.start()]
            self.facts["weights"] = "the rows' weights are not used"
            warnings.warn(f"{self.name} gives its rows weights, which are not used.", stacklevel=1)
        if "\t" in text:
            return QUOTED_OR_SEPARATOR.sub(lambda found: found["quoted"] or ",", text)
        return text

    def _typed(self, cells: pd.Series, attribute: Attribute) -> pd.Series:
        """A column's texts as the numbers or dates that they are declared to be."""
        if self.reading.missing is None:
            cells = cells.mask(cells.str.lower().isin(ANY_MISSING))
        else:
            cells = cells.mask(cells.isin(self.reading.missing))

        if attribute.kind in NUMERIC_KINDS:
            values = _numbers(cells)
        else:
            date_format = _python_date_format(attribute.pattern)
            if date_format is None:
                return cells  # as text, its dates are worked out as those of a CSV file are
            values = self._dates(cells, date_format)

        unreadable = cells[values.isna()].dropna()
        if len(unreadable):
            declared_type = f"{attribute.kind} {attribute.pattern}".strip()
            raise UserError(
                f"{self.name}, line {unreadable.index[0]}, column {cells.name!r}: {unreadable.iloc[0]!r} is not of the "
                f"declared type, {declared_type}. Mend it, or list it under `missing`."
            )
        return values

    def _dates(self, cells: pd.Series, date_format: str) -> pd.Series:
        dates = pd.to_datetime(cells, format=date_format, errors="coerce", utc=True).dt.tz_convert(None)
        if "%y" in date_format:
            is_future = dates.dt.year > pd.Timestamp.now().year
            dates = dates.mask(is_future, dates - pd.DateOffset(years=100))
            warnings.warn(
                f"{self.name}, column {cells.name!r}: two-digit years are read as the last hundred years. If that "
                "is wrong, write them with four digits.",
                stacklevel=1,
            )
        return dates


def _numbers(cells: pd.Series) -> pd.Series:
    """Integers where possible, since a float would lose the last digits of a long identifier."""
    dtype = "Int64" if cells.dropna().str.fullmatch(INT64).all() else "float64"
    is_number = pd.to_numeric(cells, errors="coerce").notna()
    return cells.where(is_number).astype(dtype)


def _unquoted(text: str) -> str:
    return ESCAPE.sub(r"\1", text[1:-1]) if re.fullmatch(QUOTED, text) else text


def _python_date_format(java_pattern: str) -> str | None:
    """None if Python has no such format."""
    try:
        translated = JAVA_DATE_PART.sub(lambda part: part["literal"] or DATE_CODES[part[0]], java_pattern)
    except KeyError:
        return None
    return translated or "ISO8601"
