"""CSV in which users' text stays text: a spreadsheet would run a cell such as `=1+1` as a formula."""

import re
from typing import TYPE_CHECKING, Any

from evoensemble.utils.files import PathLike, atomic

if TYPE_CHECKING:
    import pandas as pd

FORMULA = re.compile(r"'*[=+\-@\t\r]")  # leading apostrophes count too, so that `unquote` can always undo `quote`
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def quote(cell: Any) -> Any:
    """Put an apostrophe before text that would be taken for a formula. Signed numbers are left alone."""
    is_formula = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def unquote(cell: Any) -> Any:
    """Undo `quote`."""
    is_quoted = isinstance(cell, str) and cell.startswith("'") and quote(cell[1:]) == cell
    return cell[1:] if is_quoted else cell


def quote_frame(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A copy in which every cell and heading is quoted if it needs to be."""
    safe = frame.copy()
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        if any(quote(cell) is not cell for cell in safe[column].unique()):
            safe[column] = safe[column].map(quote)
    return safe.rename(columns=quote)


def write_csv(path: PathLike, frame: "pd.DataFrame") -> None:
    """Write a frame without its index, quoted and atomically."""
    with atomic(path) as partial:
        quote_frame(frame).to_csv(partial, index=False, lineterminator="\n")
