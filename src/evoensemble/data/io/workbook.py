"""A workbook's sheet as rows of text that has one meaning, however the cells are displayed."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from evoensemble.data.io import limits
from evoensemble.data.io.dialect import Row
from evoensemble.data.parsing.cells import spell
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError, suggest


def rows(path: Path, name: str, reading: Reading, facts: dict[str, str]) -> Iterator[Row]:
    """Of the sheet that `reading` names, or else of the only visible one that holds a table."""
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
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    tables = [title for title in tables if title in visible] or tables
    if len(tables) > 1:
        raise UserError(f"{name} is ambiguous: it has the sheets {', '.join(tables)}. Set `sheet`.")
    for title in tables:
        facts |= {"format": "workbook", "sheet": title}
        for line, cells in enumerate(_cells(sheets[title], name), start=1):
            if line > (reading.skip_rows or 0):
                yield line, [_unambiguous(cell) for cell in cells]


def _cells(sheet: CalamineSheet, name: str) -> list[list[Any]]:
    try:
        return sheet.to_python(skip_empty_area=False)
    except BaseException as error:  # the reader is in Rust, and its panics are no `Exception`
        if not isinstance(error, OverflowError) and type(error).__name__ != "PanicException":
            raise
        raise UserError(
            f"{name}, sheet {sheet.name!r}: a cell that is formatted as a date or a time holds a number too large to "
            "be one. Excel shows it as ####. Mend it, or format it as a number."
        ) from None


def _unambiguous(cell: Any) -> str:
    """Dates are as in ISO 8601, and a number's point cannot be taken for a thousands separator."""
    text = spell(cell)
    return text + "0" if isinstance(cell, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
