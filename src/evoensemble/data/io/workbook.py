"""Reading a workbook's sheet as rows of text that has one meaning, however the cells are displayed."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from evoensemble.data import limits
from evoensemble.data.io.dialect import Row
from evoensemble.data.parsing.cells import spell
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError, suggest

LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
"""A number such as 1.125, whose point could be taken for a thousands separator."""


def rows(path: Path, name: str, reading: Reading, facts: dict[str, str]) -> Iterator[Row]:
    """The rows of the sheet that `reading` names, or else of the only visible one that holds a table.

    Parameters
    ----------
    path : Path
    name : str
        What messages call the file.
    reading : Reading
    facts : dict
        Gains the format and the name of the sheet.
    """
    sheet = _find_sheet(path, name, reading.sheet)
    if sheet is None:
        return
    facts["format"] = "workbook"
    facts["sheet"] = sheet.name
    skipped_rows = reading.skip_rows or 0
    for line, cells in enumerate(_cells(sheet, name), start=1):
        if line > skipped_rows:
            yield line, [_unambiguous(cell) for cell in cells]


def _find_sheet(path: Path, name: str, wanted: str | None) -> CalamineSheet | None:
    """None if there are only empty sheets."""
    try:
        _check_size(path, name)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            sheets = [book.get_sheet_by_name(title) for title in book.sheet_names if wanted in (None, title)]
    except (CalamineError, zipfile.BadZipFile):
        raise UserError(f"{name} is damaged, or is not a workbook. Unpack it, or save it again.") from None
    if not sheets:
        raise UserError(f"{name} has no sheet {wanted!r}. {suggest(str(wanted), book.sheet_names)}")

    # Prefer a sheet with several rows and columns, and then a visible one.
    filled = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    visible_titles = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    candidates = [sheet for sheet in tables if sheet.name in visible_titles] or tables
    if len(candidates) > 1:
        titles = ", ".join(sheet.name for sheet in candidates)
        raise UserError(f"{name} is ambiguous: it has the sheets {titles}. Set `sheet`.")
    return candidates[0] if candidates else None


def _check_size(path: Path, name: str) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check("bytes", sum(entry.file_size for entry in archive.infolist()), name)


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
    """The cell as text. Dates are as in ISO 8601, and 1.125 is written 1.1250."""
    text = spell(cell)
    if isinstance(cell, float) and LIKE_THOUSANDS.fullmatch(text):
        return text + "0"
    return text
