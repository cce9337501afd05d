"""Reports for the terminal, in which users' text stays text."""

from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.table import Table


def print_report(
    title: str, facts: Mapping[str, str], table: Sequence[Sequence[str]] = (), remarks: Iterable[str] = ()
) -> None:
    """The first row of `table` holds its headings."""
    console = Console(markup=False, highlight=False, emoji=False)
    for line in title, *(f"  {name}: {fact}" for name, fact in facts.items()):
        console.print(_printable(line), soft_wrap=True)
    if table:
        grid = Table(*table[0], box=None)
        for row in table[1:]:
            grid.add_row(*map(_printable, row))
        console.print("", grid, "", sep="\n")
    for line in remarks:
        console.print(_printable(line), soft_wrap=True)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
