"""The one table type, for a terminal, Markdown, LaTeX, HTML and CSV. Whatever a user has named stays text in each."""

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd
from tabulate import tabulate

from evoensemble.reporting import html
from evoensemble.reporting.latex import latex, stacked, table_float
from evoensemble.reporting.text import markdown, printable, sentences
from evoensemble.storage.spreadsheet import write_csv
from evoensemble.utils.files import write_text

Cell = tuple[int, str]
"""A row's position, and a column's heading."""
NUMBER = re.compile(r"[-+\d\[<][-+\d.,e\s\[\]±()/%]*")
"""A cell that is set to the right: a number, an interval, a bound or a count of wins."""
TERMINAL_WIDTH = 100


class Formatted(str):
    """A cell's text, which keeps the values that it was made from for the CSV.

    Parameters
    ----------
    text : str
    values : mapping
        By the name of each one's column in the CSV, in which `{}` stands for the cell's heading.

    Examples
    --------
    >>> Formatted("0.50 ± 0.13", {"{}": 0.5, "{} SD": 0.125})
    '0.50 ± 0.13'
    """

    values: Mapping[str, Any]

    def __new__(cls, text: str, values: Mapping[str, Any]) -> Self:
        cell = super().__new__(cls, text)
        cell.values = values
        return cell


@dataclass
class Table:
    """Cells that are formatted already, with the words that explain them.

    Parameters
    ----------
    title : str
    header : sequence of str
    rows : sequence of sequences of str
        A cell that is `Formatted` gives the CSV its values, and any other its text.
    caption : str
        How to read it.
    conclusions : list of str
        What it shows, a sentence each.
    name : str
        The stem of its files' names.
    warning : str
        Shown above the cells.
    text_columns : int, optional
        How many of the first columns hold text, the rest being numbers. By default each column's cells decide.
    bold, marks
        Cells to emphasise, and a sign to put after a cell. The CSV has neither.
    csv_only : list of str
        Headings of columns that only the CSV has.
    turned_after : int, optional
        If set, LaTeX gets the columns as rows, with a rule after this many.
    """

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    caption: str = ""
    conclusions: list[str] = field(default_factory=list)
    name: str = ""
    warning: str = ""
    text_columns: int | None = None
    bold: set[Cell] = field(default_factory=set)
    marks: dict[Cell, str] = field(default_factory=dict)
    csv_only: list[str] = field(default_factory=list)
    turned_after: int | None = None

    @classmethod
    def from_records(cls, title: str, records: Sequence[Mapping[str, str]], **fields: Any) -> Self:
        """From each row's cells by heading. A column in which every cell is empty is left out."""
        headings = dict.fromkeys(heading for record in records for heading in record)
        header = [heading for heading in headings if any(record.get(heading) for record in records)]
        rows = [[record.get(heading, "") for heading in header] for record in records]
        return cls(title, header, rows, **fields)

    @property
    def frame(self) -> pd.DataFrame:
        """The cells, as text."""
        return pd.DataFrame(self.rows, columns=list(self.header))

    @property
    def values(self) -> pd.DataFrame:
        """What the CSV holds: unrounded numbers, one to a cell."""
        columns: dict[str, list[Any]] = {}
        for column, heading in enumerate(self.header):
            cells = [_values_of(row[column]) for row in self.rows]
            for name in dict.fromkeys(name for cell in cells for name in cell):
                columns[name.replace("{}", heading)] = [cell.get(name) for cell in cells]
        return pd.DataFrame(columns, dtype=object)  # so that counts stay whole beside a blank

    def text(self) -> str:
        """The table as plain text, for a terminal."""
        lines = [printable(self.title)]
        if self.rows:
            grid = tabulate(self._cells(printable), tablefmt="plain", disable_numparse=True, colalign=self._sides())
            lines.append(textwrap.indent(grid, "  "))
        for paragraph in filter(None, [self.warning, self.caption, *self.conclusions]):
            lines.append(textwrap.fill(printable(paragraph), TERMINAL_WIDTH, break_on_hyphens=False))
        return "\n".join(lines)

    def markdown(self) -> str:
        """The table as Markdown, under a heading of the third level."""
        parts = [
            f"### {markdown(self.title)}",
            f"**{self.warning}**" if self.warning else "",
            self._grid(self._cells(markdown, bold="**%s**", mark=" %s"), "pipe"),
            markdown(self.caption),
            "\n".join(f"- {markdown(sentence)}" for sentence in self.conclusions),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self, label_prefix: str) -> str:
        """The table as a LaTeX float, with the label `tab:PREFIX-NAME`."""
        cells = self._cells(latex, bold=r"\textbf{\boldmath %s}", mark=r"\rlap{\,%s}")
        sides = self._sides()
        footer_rows = 0
        if self.turned_after:
            cells = [list(column) for column in zip(*cells, strict=True)]
            cells[0] = ["", *map(stacked, cells[0][1:])]
            sides = ["left"] + ["right"] * len(self.rows)
            footer_rows = len(cells) - 1 - self.turned_after
        caption = sentences(f"{self.title}.", self.warning, self.caption, *self.conclusions)
        label = f"{label_prefix}-{self.name}"
        return table_float(cells, sides=sides, caption=caption, label=label, footer_rows=footer_rows)

    def html(self, heading: str = "h3", figures: str = "") -> str:
        """The table as HTML, under a `heading` of that tag. Any `figures` are HTML already, and come first."""
        cells = self._cells(html.text, bold="<strong>%s</strong>", mark='<span class="mark">%s</span>')
        parts = [
            html.element(heading, self.title),
            html.element("p", self.warning, "partial"),
            figures,
            f'<div class="wide">{self._grid(cells, "unsafehtml")}</div>' if self.rows else "",
            html.element("p", self.caption, "caption"),
            html.bullets(self.conclusions),
        ]
        return "".join(parts)

    def save(self, folder: Path) -> None:
        """Write it as Markdown, HTML and CSV. LaTeX is written apart, from a table with names spelled for a paper."""
        write_text(folder / f"{self.name}.md", self.markdown())
        write_text(folder / f"{self.name}.html", html.page(self.title, self.html()))
        html.write_report_caption(folder, name=self.name, title=self.title, caption=self.caption)
        write_csv(folder / f"{self.name}.csv", self.values)

    def _shown_columns(self) -> list[int]:
        return [column for column, heading in enumerate(self.header) if heading not in self.csv_only]

    def _sides(self) -> list[str]:
        return ["right" if self._holds_numbers(column) else "left" for column in self._shown_columns()]

    def _holds_numbers(self, column: int) -> bool:
        if self.text_columns is not None:
            return column >= self.text_columns
        return all(NUMBER.fullmatch(row[column]) for row in self.rows if row[column])

    def _cells(self, escape: Callable[[str], str], bold: str = "%s", mark: str = " %s") -> list[list[str]]:
        """The header and the rows, in one markup. `bold` and `mark` are formats for the operator %."""

        def marked_up(position: int, column: int) -> str:
            cell = (position, self.header[column])
            text = escape(self.rows[position][column])
            if cell in self.bold:
                text = bold % text
            if cell in self.marks:
                text += mark % escape(self.marks[cell])
            return text

        columns = self._shown_columns()
        header = [escape(self.header[column]) for column in columns]
        rows = [[marked_up(position, column) for column in columns] for position in range(len(self.rows))]
        return [header, *rows]

    def _grid(self, cells: list[list[str]], table_format: str) -> str:
        return tabulate(cells, "firstrow", table_format, disable_numparse=True, colalign=self._sides())


def _values_of(cell: str) -> Mapping[str, Any]:
    if isinstance(cell, Formatted):
        return cell.values
    return {"{}": cell} if cell else {}
