"""A report's parts, which the terminal and the page both show."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tabulate import tabulate

WIDTH = 100


class Section(NamedTuple):
    title: str
    table: Sequence[Sequence[str]] = ()
    """Its first row holds the headings."""
    remarks: Sequence[str] = ()
    labels: int = 1
    """How many of the first columns hold text, and not numbers."""


def as_text(sections: Iterable[Section]) -> str:
    parts = []
    for title, table, remarks, labels in sections:
        lines = [printable(title)]
        if table:
            sides = ["left" if place < labels else "right" for place in range(len(table[0]))]
            grid = tabulate(
                [[*map(printable, row)] for row in table], (), "plain", disable_numparse=True, colalign=sides
            )
            lines.append(textwrap.indent(grid, "  "))
        lines += [textwrap.fill(printable(remark), WIDTH, break_on_hyphens=False) for remark in remarks]
        parts.append("\n".join(lines))
    return "\n\n".join(parts)


def printable(text: str) -> str:
    """Users' text, without the power to move the cursor."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def number(value: float, form: str = ".3f") -> str:
    return "n/a" if math.isnan(value) else format(value, "z" + form)


def span(low: float, high: float, form: str = ".3f") -> str:
    return "n/a" if math.isnan(low) else f"{number(low, form)} to {number(high, form)}"
