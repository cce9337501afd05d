"""Reports for the terminal, in which users' text stays text."""

from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.table import Table

from evoensemble.evaluation.sections import printable


def print_report(
    title: str, facts: Mapping[str, str], table: Sequence[Sequence[str]] = (), remarks: Iterable[str] = ()
) -> None:
    """The first row of `table` holds its headings."""
    console = Console(markup=False, highlight=False, emoji=False)
    for line in title, *(f"  {name}: {fact}" for name, fact in facts.items()):
        console.print(printable(line), soft_wrap=True)
    if table:
        grid = Table(*table[0], box=None)
        for row in table[1:]:
            grid.add_row(*map(printable, row))
        console.print("", grid, "", sep="\n")
    for line in remarks:
        console.print(printable(line), soft_wrap=True)
