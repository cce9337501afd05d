"""A workbook's sheet as rows of text, and the types that text would lose."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from evoensemble.core.errors import UserError, suggest
from evoensemble.data import dialect, limits
from evoensemble.data.cells import spell
from evoensemble.data.sources import Reading


class Sheet:
    """The one that `reading` names, or else the only one that holds a table."""

    def __init__(self, path: Path, name: str, reading: Reading) -> None:
        try:
            if zipfile.is_zipfile(path):
                with zipfile.ZipFile(path) as archive:
                    limits.check("bytes", sum(entry.file_size for entry in archive.infolist()), name)
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
                wanted = [title for title in book.sheet_names if reading.sheet in (None, title)]
                sheets = {title: sheet for title in wanted if (sheet := book.get_sheet_by_name(title)).height}
        except (CalamineError, zipfile.BadZipFile):
            raise UserError(f"{name} is damaged, or is not a workbook. Unpack it, or save it again.") from None
        if not wanted:
            raise UserError(f"{name} has no sheet {reading.sheet!r}. {suggest(str(reading.sheet), book.sheet_names)}")
        tables = [title for title, sheet in sheets.items() if min(sheet.height, sheet.width) > 1] or list(sheets)
        if len(tables) > 1:
            raise UserError(f"{name} is ambiguous: it has the sheets {', '.join(tables)}. Set `sheet`.")
        self.reading, self.title = reading, "".join(tables)
        self.cells: list[list[Any]] = sheets[self.title].to_python(skip_empty_area=False) if tables else []

    def rows(self) -> Iterator[dialect.Row]:
        for line, cells in enumerate(self.cells, start=1):
            if line > (self.reading.skip_rows or 0):
                yield line, [_unambiguous(cell) for cell in cells]

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A frame made from `rows`, in which columns of dates, times of day and durations are no longer text."""
        for place, name in enumerate(frame.columns):
            lines = frame.index[~dialect.is_gap(frame[name], self.reading.missing)]
            cells = pd.Series([self.cells[line - 1][place] for line in lines], lines, dtype=object)
            types = set(map(type, cells))
            if types == {datetime.time}:
                frame[name] = cells
            elif types and types <= {datetime.date, datetime.datetime}:
                frame[name] = pd.to_datetime(cells)
            elif types and types <= {datetime.timedelta, datetime.time}:
                frame[name] = pd.to_timedelta(cells.map(str))
        return frame


def _unambiguous(cell: Any) -> str:
    """A number as text in which the point cannot be taken for a thousands separator."""
    text = spell(cell)
    return text + "0" if isinstance(cell, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
