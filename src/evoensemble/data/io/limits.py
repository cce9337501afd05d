"""Sizes beyond which a table is refused at once, and not after the machine has run out of memory."""

from evoensemble.utils.errors import UserError

LIMITS = {"bytes": 2_000_000_000, "rows": 10_000_000, "columns": 10_000, "classes": 500}
LONGEST_LINE = 10_000_000


def check(what: str, count: int, name: object) -> None:
    if count > LIMITS[what]:
        remedy = {"classes": "Check the target, or merge classes.", "columns": "Check the delimiter, or keep fewer."}
        unit = "bytes when unpacked" if what == "bytes" else what
        raise UserError(
            f"{name} has more than {LIMITS[what]:,} {unit}, the limit. {remedy.get(what, 'Use a part of it.')}"
        )
