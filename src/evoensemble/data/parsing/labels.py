"""Deciding when two texts name the same class or category.

A label that passes through a spreadsheet or pandas may come back in another spelling: 3.0 for 3, or 1 for 01.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal

import pandas as pd

PLAIN_NUMBER = re.compile(
    r"""
    (?! [-+]? [1-9]\d{0,2} [.,] \d{3} $ )   # not 1,000, whose mark may be for thousands
    (?P<number> [-+]? \d+ (?: [.,] \d+ )? (?: [eE] [-+]? \d{1,3} )? )
    \s? (?P<percent> %? )
    """,
    re.VERBOSE,
)
ZERO_FRACTION = r"^(-?\d+)[.,](?:00?|0{4,})$"
"""A whole number that is written with a fraction, as 3.0 and 3,00 are. Three zeros may be a thousand."""
ZERO_FRACTION_ENDINGS = (".0", ",0", "00")
MIDNIGHT = re.compile(r"(?<=\d)[ t]00:00:00$", re.IGNORECASE)
DURATION_START = re.compile(r"^(?:0 days |(?P<days>\d+ )days?,? )0?(?=\d+:)")
"""Where Python and pandas differ: `1 day, 2:00:00` and `1 days 02:00:00`."""
TRUTH_VALUES = {"true": "1", "false": "0"}


def without_zero_fraction(texts: pd.Series) -> pd.Series:
    """3 for 3.0 and 3,00, and other texts as they are."""
    return texts.str.replace(ZERO_FRACTION, r"\1", regex=True)


def number_in(text: str) -> Decimal | None:
    """The number that a text spells beyond doubt, or None. 45% is 0.45."""
    found = PLAIN_NUMBER.fullmatch(text)
    if not found:
        return None
    divisor = 100 if found["percent"] else 1
    return Decimal(found["number"].replace(",", ".")) / divisor


def unified(labels: pd.Series) -> pd.Series:
    """The labels, with each whole number in the shortest of the spellings that it has among them."""
    if not any(text.endswith(ZERO_FRACTION_ENDINGS) for text in labels.dropna().tolist()):  # a quick way out
        return labels
    texts = pd.Series(sorted(labels.dropna().unique(), key=len), dtype="str")
    shortest = texts.groupby(without_zero_fraction(texts)).transform("first")
    if shortest.equals(texts):
        return labels
    return labels.map(shortest.set_axis(texts))


def respelt(labels: pd.Series, known: Sequence[str]) -> pd.Series:
    """Each label as it is spelt among the `known` ones, if just one of them means the same: 01 for 1, 3 for 3.0."""
    unknown = set(labels.dropna().unique().tolist()).difference(known)
    if not unknown:
        return labels
    spellings = _matches(unknown, known, key=_meaning)
    # Where both 1 and 01 are known, 1.0 means the same as two labels, but is closer to the first.
    spellings |= _matches(unknown, known, key=lambda text: re.sub(ZERO_FRACTION, r"\1", text))
    if not spellings:
        return labels
    return labels.map(spellings).astype("str").fillna(labels)


def _matches(texts: Iterable[str], known: Sequence[str], key: Callable[[str], Hashable]) -> dict[str, str]:
    """For each text that shares its `key` with exactly one known label, that label."""
    known_keys = [key(label) for label in known]
    counts = Counter(known_keys)
    label_by_key = dict(zip(known_keys, known, strict=True))
    text_keys = {text: key(text) for text in texts}
    return {text: label_by_key[text_key] for text, text_key in text_keys.items() if counts[text_key] == 1}


def _meaning(text: str) -> Decimal | str:
    """What is left of a text when a spreadsheet or pandas has read it and written it again."""
    number = number_in(TRUTH_VALUES.get(text.lower(), text))
    if number is not None:
        return number
    return DURATION_START.sub(r"\g<days>", MIDNIGHT.sub("", text))
