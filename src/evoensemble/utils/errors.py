"""The one error that users are meant to see, and helpers for its messages."""

import difflib
from collections.abc import Iterable, Sequence

MOST_LISTED = 12


class UserError(ValueError):
    """Bad input. The message names the file, setting or column, and the remedy; no traceback is shown."""


def listed(names: Sequence[str]) -> str:
    """Names for a message, with commas between them. A long list is cut short."""
    shown = ", ".join(names[:MOST_LISTED])
    hidden = len(names) - MOST_LISTED
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists them all if none is near."""
    choices = list(valid)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."
