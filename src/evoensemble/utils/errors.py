"""The one error that users are meant to see."""

import difflib
from collections.abc import Iterable, Sequence

MOST_LISTED = 12


class UserError(ValueError):
    """Bad input. The message names the file, setting or column, and the remedy; no traceback is shown."""


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return ", ".join(names[:MOST_LISTED]) + more


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists them all if none is near."""
    choices = list(valid)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."
