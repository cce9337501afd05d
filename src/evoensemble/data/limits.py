"""Sizes beyond which a table is refused at once, and not after the machine has run out of memory."""

from evoensemble.utils.errors import UserError

LIMITS = {
    "bytes": 2_000_000_000,
    "rows": 10_000_000,
    "columns": 10_000,
    "classes": 500,
}
LONGEST_LINE = 10_000_000
"""In characters."""
REMEDIES = {
    "bytes": "Use a part of it.",
    "rows": "Use a part of it.",
    "columns": "Check the delimiter, or keep fewer.",
    "classes": "Check the target, or merge classes.",
}


def check(what: str, count: int, name: object) -> None:
    """Refuse the table called `name` if it has too many of `what`, which is a key of `LIMITS`."""
    if count > LIMITS[what]:
        unit = "bytes when unpacked" if what == "bytes" else what
        raise UserError(f"{name} has more than {LIMITS[what]:,} {unit}, the limit. {REMEDIES[what]}")
