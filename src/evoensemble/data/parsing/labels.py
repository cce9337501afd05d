"""Deciding when two texts name the same class or category.

A label that passes through a spreadsheet or pandas may come back in another spelling: 3.0 for 3, or 1 for 01.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property

import pandas as pd

PLAIN_NUMBER = re.compile(
    r"""
    (?! [-+]? [1-9]\d{0,2} [.,] \d{3} $ )   # not 1,000, whose mark may be for thousands
    (?P<number> [-+]? \d+ (?: [.,] \d+ )? (?: [eE] [-+]? \d{1,3} )? )
    \s? (?P<percent> %? )
    """,
    re.VERBOSE,
)
ZERO_FRACTION = re.compile(r"(-?[0-9]+)[.,](?:00?|0{4,})")
"""A whole number that is written with a fraction, as 3.0 and 3,00 are. Three zeros may be a thousand."""
MIDNIGHT = re.compile(r"(?<=\d)[ t]00:00:00$", re.IGNORECASE)
DURATION_START = re.compile(r"^(?:0 days |(?P<days>\d+ )days?,? )0?(?=\d+:)")
"""Where Python and pandas differ: `1 day, 2:00:00` and `1 days 02:00:00`."""
TRUTH_VALUES = {"true": "1", "false": "0"}


def without_zero_fraction(text: str) -> str:
    """3 for 3.0 and 3,00, and any other text as it is."""
    found = ZERO_FRACTION.fullmatch(text) if text.endswith("0") else None
    return found[1] if found else text


def number_in(text: str) -> Decimal | None:
    """The number that a text spells beyond doubt, or None. 45% is 0.45."""
    found = PLAIN_NUMBER.fullmatch(text)
    if not found:
        return None
    divisor = 100 if found["percent"] else 1
    return Decimal(found["number"].replace(",", ".")) / divisor


def shorter_spellings(labels: Sequence[str]) -> dict[str, str]:
    """For each whole number that has several spellings among the `labels`, from the others to the shortest."""
    if all(without_zero_fraction(label) == label for label in labels):
        return {}
    shortest: dict[str, str] = {}
    spellings = {}
    for label in sorted(labels, key=len):
        spelling = shortest.setdefault(without_zero_fraction(label), label)
        if spelling != label:
            spellings[label] = spelling
    return spellings


def unified(labels: pd.Series) -> pd.Series:
    """The labels, with each whole number in the shortest of the spellings that it has among them."""
    return _replaced(labels, shorter_spellings(_distinct(labels)))


def respelt(labels: pd.Series, known: Sequence[str]) -> pd.Series:
    """Each label as `KnownLabels.spelling_of` gives it."""
    known_labels = KnownLabels(known)
    unknown = [label for label in _distinct(labels) if label not in known_labels.positions]
    return _replaced(labels, {label: known_labels.spelling_of(label) for label in unknown})


class KnownLabels:
    """The classes or the categories of a training table, ready for new labels to be looked up.

    Attributes
    ----------
    positions : dict of str to int
        Of each label, in the order given.
    """

    def __init__(self, labels: Iterable[str]) -> None:
        self._labels = list(labels)
        self.positions = {label: position for position, label in enumerate(self._labels)}

    def spelling_of(self, label: str) -> str:
        """The known label that means the same, if just one does: 01 for 1, 3 for 3.0. Otherwise the label itself."""
        if label in self.positions:
            return label
        # Where both 1 and 01 are known, 1.0 means the same as two labels, but is closer to the first.
        return self._by_digits.get(without_zero_fraction(label)) or self._by_meaning.get(_meaning(label)) or label

    @cached_property
    def _by_digits(self) -> dict[Hashable, str | None]:
        return self._by(without_zero_fraction)

    @cached_property
    def _by_meaning(self) -> dict[Hashable, str | None]:
        return self._by(_meaning)

    def _by(self, key_of: Callable[[str], Hashable]) -> dict[Hashable, str | None]:
        """The label that has each key, or None if several have."""
        labels: dict[Hashable, str | None] = {}
        for label in self._labels:
            key = key_of(label)
            labels[key] = None if key in labels else label
        return labels


def _distinct(labels: pd.Series) -> list[str]:
    return labels.dropna().unique().tolist()


def _replaced(labels: pd.Series, spellings: dict[str, str]) -> pd.Series:
    changes = {label: spelling for label, spelling in spellings.items() if spelling != label}
    return labels.map(changes).astype("str").fillna(labels) if changes else labels


def _meaning(text: str) -> Decimal | str:
    """What is left of a text when a spreadsheet or pandas has read it and written it again."""
    number = number_in(TRUTH_VALUES.get(text.lower(), text))
    if number is not None:
        return number
    return DURATION_START.sub(r"\g<days>", MIDNIGHT.sub("", text))
