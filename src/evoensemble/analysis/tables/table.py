"""A table of text, as Markdown, LaTeX, HTML and CSV. Whatever a user has named stays text in each."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from evoensemble.analysis.pages import PAGE
from evoensemble.analysis.tables.latex import latex, stacked, table_float
from evoensemble.storage.spreadsheet import write_csv
from evoensemble.utils.files import write_text

Cell = tuple[int, str]
"""A row's place, and a column's heading."""
NUMBER = re.compile(r"[-+\d\[<][-+\d.,e\s\[\]±()/%]*")


def markdown(text: str) -> str:
    """An underscore inside a word, and an interval's brackets, mean nothing to Markdown and are left alone."""
    return re.sub(r"[\\`*|&]|<(?![\d ])|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])", r"\\\g<0>", " ".join(text.split()))


@dataclass
class Table:
    name: str
    title: str
    rows: list[dict[str, str]]
    caption: str
    """How to read it."""
    conclusions: list[str] = field(default_factory=list)
    warning: str = ""
    bold: set[Cell] = field(default_factory=set)
    marks: dict[Cell, str] = field(default_factory=dict)
    """The CSV has neither these nor the bold."""
    csv_only: list[str] = field(default_factory=list)
    turned_after: int | None = None
    """If set, a page gets the columns as rows, with a rule after this many."""

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Without the columns that are empty."""
        frame = pd.DataFrame(self.rows).fillna("")
        return frame.loc[:, (frame != "").any()]

    @property
    def _columns(self) -> list[str]:
        return [column for column in self.frame if column not in self.csv_only]

    @cached_property
    def _sides(self) -> list[str]:
        numeric = (all(map(NUMBER.fullmatch, filter(None, self.frame[column]))) for column in self._columns)
        return ["right" if is_numeric else "left" for is_numeric in numeric]

    def _cells(self, spell: Callable[[str], str], bold: str, mark: str) -> list[list[str]]:
        """The header and the rows. `bold` and `mark` are formats for %."""

        def cell(place: int, column: str) -> str:
            text, marked = spell(self.rows[place].get(column, "")), self.marks.get((place, column))
            return (bold % text if (place, column) in self.bold else text) + (mark % spell(marked) if marked else "")

        columns = self._columns
        return [[*map(spell, columns)], *([cell(place, name) for name in columns] for place in range(len(self.rows)))]

    def _tabulate(self, cells: list[list[str]], form: str) -> str:
        return tabulate(cells, "firstrow", form, disable_numparse=True, colalign=self._sides)

    def markdown(self) -> str:
        parts = [
            f"### {markdown(self.title)}",
            self.warning and f"**{self.warning}**",
            self._tabulate(self._cells(markdown, "**%s**", " %s"), "pipe"),
            markdown(self.caption),
            "\n".join(f"- {markdown(sentence)}" for sentence in self.conclusions),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self, study: str) -> str:
        cells, sides, footer = self._cells(latex, r"\textbf{\boldmath %s}", r"\rlap{\,%s}"), self._sides, 0
        if self.turned_after:
            cells, sides = [list(row) for row in zip(*cells, strict=True)], ["left", *["right"] * len(self.rows)]
            cells[0] = ["", *map(stacked, cells[0][1:])]
            footer = len(cells) - 1 - self.turned_after
        caption = " ".join(filter(None, [f"{self.title}.", self.warning, self.caption, *self.conclusions]))
        return table_float(cells, sides, caption, f"{study}-{self.name}", footer)

    def html(self) -> str:
        table = self._tabulate(self._cells(escape, "<strong>%s</strong>", '<span class="mark">%s</span>'), "unsafehtml")
        warning = self.warning and f'<p class="partial">{escape(self.warning)}</p>'
        caption = f'<p class="caption">{escape(self.caption)}</p>'
        return f"<h3>{escape(self.title)}</h3>{warning}{table}{caption}{html_list(self.conclusions)}"

    def save(self, folder: Path) -> None:
        """In every form but LaTeX, whose names are spelled otherwise."""
        caption = f"<p><b>{escape(self.title)}.</b> {escape(self.caption)}</p>"
        for suffix, text in {".md": self.markdown(), ".html": PAGE.replace("{}", self.html())}.items():
            write_text(folder / f"{self.name}{suffix}", text)
        write_text(folder / "captions" / f"{self.name}.txt", caption)
        write_csv(folder / f"{self.name}.csv", self.frame)


def html_list(sentences: list[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences) + "</ul>" if sentences else ""
