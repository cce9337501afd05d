"""How the commands word and print what they have to say."""

import re
from collections.abc import Iterable, Mapping, Sequence

from evoensemble.reporting.text import printable

OTHER_KEYS = ("group", "time", "task", "threshold", "pos_label", "weight")
"""The keys of a study that are options too, besides those that say how a table is read."""


def with_options(message: str) -> str:
    """A message of the library, with a study's keys spelled as options: `skip_rows` becomes --skip-rows."""
    from evoensemble.data.sources import Reading

    message = message.replace("`header` to true or false", "--header or --no-header")
    message = message.replace("`header` to false", "--no-header")
    keys = "|".join([*vars(Reading()), *OTHER_KEYS])
    return re.sub(f"`({keys})`", lambda found: "--" + found[1].replace("_", "-"), message)


def counted(count: int, noun: str) -> str:
    """Such as "1 member" or "3 members"."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def print_report(
    title: str,
    facts: Mapping[str, str],
    *,
    header: Sequence[str] = (),
    rows: Sequence[Sequence[str]] = (),
    remarks: Iterable[str] = (),
) -> None:
    """Print a title with its facts, any table, and then remarks. No line is broken, so a formula can be copied."""
    from evoensemble.reporting.table import Table

    print(printable(title))
    for name, fact in facts.items():
        print(printable(f"  {name}: {fact}"))
    if rows:
        print(Table("", header, rows).text(), end="\n\n")
    for remark in remarks:
        print(printable(remark))
