"""ARFF files, dense or sparse. liac-arff decodes them, once their lines are in the plain form that it knows."""

import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice

import arff
import pandas as pd

from evoensemble.data.io import dialect
from evoensemble.data.parsing.cells import MISSING, WEAKLY_MISSING
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError

QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
BEFORE_COMMENT = re.compile(rf"(?:(?<!\w){QUOTED}|[^%])*+")
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|([a-z]+)\s*(.*))", re.IGNORECASE)
WEIGHT = re.compile(r"(?<=[^\s,])[\s,]*\{\s*[-+.\deE]+\s*\}$")
QUOTED_OR_SEPARATOR = re.compile(rf"({QUOTED})|\s*[,\t]\s*")
NUMBERS = ("numeric", "real", "integer")
DATE_CODES = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
DATE_CODES |= {"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p"}
DATE_CODES |= {"EEEE": "%A", "EEE": "%a", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z"}
"""From Java's patterns to Python's."""


def is_arff(lines: Iterable[str]) -> bool:
    statements = (text for line in lines if (text := line.strip()) and not text.startswith("%"))
    return next(statements, "").lower().startswith("@relation")


class ArffFile:
    def __init__(self, name: str, reading: Reading, facts: dict[str, str]) -> None:
        self.name, self.reading, self.facts = name, reading, facts
        self.line = reading.skip_rows or 0
        self.attributes: list[tuple[str, str, str]] = []
        """Each one's name, type and date format."""

    def frames(self, lines: Iterator[str], cells_at_once: int) -> Iterator[pd.DataFrame]:
        self.facts["format"] = "ARFF"
        try:
            content = arff.load(self._plain(lines), return_type=arff.DENSE_GEN)
            names = dialect.column_names([name for name, _, _ in self.attributes], self.name)
            levels = {
                name: dict.fromkeys(filter(None, values))
                for name, (_, values) in zip(names, content["attributes"], strict=True)
                if isinstance(values, list)
            }
            rows = ((self.line, values) for values in content["data"])
            while batch := dict(islice(rows, max(1, cells_at_once // len(names)))):
                frame = pd.DataFrame(list(batch.values()), index=list(batch), columns=names, dtype="str")
                for name, (_, kind, pattern) in zip(names, self.attributes, strict=True):
                    if name in levels:
                        frame[name] = pd.Categorical(frame[name].replace("", None), list(levels[name]))
                    elif kind != "string":
                        frame[name] = self._typed(frame[name], kind, pattern)
                frame.attrs["declared"] = list(levels)
                yield frame
        except UserError:
            raise
        except (arff.ArffException, ValueError) as error:
            cause = {
                arff.BadDataFormat: f"it does not hold the {len(self.attributes)} values that the header declares",
                arff.BadNominalValue: "it holds a value that its attribute does not declare",
            }.get(type(error), "it is not valid ARFF")
            raise UserError(f"{self.name}, line {self.line}: {cause}. Mend that line, or the header.") from None

    def _plain(self, lines: Iterator[str]) -> Iterator[str]:
        """The library knows no inline comment, tab, weight or date, and would round an `integer` in silence."""
        in_data = False
        for line in lines:
            self.line += 1
            text = (BEFORE_COMMENT.findall(line)[0] if "%" in line else line).strip()
            if in_data:
                yield self._row(text)
            elif text.lower().startswith("@attribute"):
                yield self._attribute(text)
            elif text.lower().startswith("@relation"):
                yield "@relation table"
            elif in_data := text.lower() == "@data":
                yield text

    def _attribute(self, text: str) -> str:
        if not (found := ATTRIBUTE.fullmatch(text)):
            raise ValueError(text)
        name, levels, kind, pattern = _unquoted(found[1]), found[2], (found[3] or "").lower(), found[4] or ""
        if levels is None and kind not in (*NUMBERS, "string", "date"):
            raise UserError(
                f"{self.name}, line {self.line}: {name!r} has the type {kind}, which is not a column. "
                "Declare it as numeric, string or date, or list its values."
            )
        self.attributes.append((name, kind, _unquoted(pattern)))
        return f"@attribute a{len(self.attributes)} " + ("string" if levels is None else f"{{{levels}}}")

    def _row(self, text: str) -> str:
        if text.endswith("}") and (weight := WEIGHT.search(text)):
            text, self.facts["weights"] = text[: weight.start()], "the rows' weights are not used"
            warnings.warn(f"{self.name} gives its rows weights, which are not used.", stacklevel=1)
        return QUOTED_OR_SEPARATOR.sub(lambda found: found[1] or ",", text) if "\t" in text else text

    def _typed(self, cells: pd.Series, kind: str, pattern: str) -> pd.Series:
        missing = self.reading.missing
        cells = cells.mask(cells.str.lower().isin(MISSING | WEAKLY_MISSING) if missing is None else cells.isin(missing))
        if kind in NUMBERS:
            dtype = "Int64" if cells.dropna().str.fullmatch(r"-?\d{1,18}").all() else "float64"
            values = cells.where(pd.to_numeric(cells, errors="coerce").notna()).astype(dtype)
        elif (date_format := _date_format(pattern)) is None:
            return cells  # as text, its dates are worked out as those of a CSV file are
        else:
            values = pd.to_datetime(cells, format=date_format, errors="coerce", utc=True).dt.tz_convert(None)
            if "%y" in date_format:
                values = values.mask(values.dt.year > pd.Timestamp.now().year, values - pd.DateOffset(years=100))
                warnings.warn(
                    f"{self.name}, column {cells.name!r}: two-digit years are read as the last hundred years. If that "
                    "is wrong, write them with four digits.",
                    stacklevel=1,
                )
        if len(unread := cells[values.isna()].dropna()):
            raise UserError(
                f"{self.name}, line {unread.index[0]}, column {cells.name!r}: {unread.iloc[0]!r} is not of the "
                f"declared type, {f'{kind} {pattern}'.strip()}. Mend it, or list it under `missing`."
            )
        return values


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(QUOTED, text) else text


def _date_format(pattern: str) -> str | None:
    """None if Python has no such format."""
    try:
        return re.sub(r"'([^']*)'|([a-zA-Z])\2*", lambda part: part[1] or DATE_CODES[part[0]], pattern) or "ISO8601"
    except KeyError:
        return None
