"""When two texts name the same class or category."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

import pandas as pd

PLAIN_NUMBER = re.compile(r"(?![-+]?[1-9]\d{0,2}[.,]\d{3}$)([-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d{1,3})?)\s?(%?)")
"""Not 1,000, whose mark may be for thousands."""
ZERO_FRACTION = r"^(-?\d+)[.,](?:00?|0{4,})$"


def without_zero_fraction(texts: pd.Series) -> pd.Series:
    """3 for 3.0 and 3,00. Three zeros may be a thousand, and stay."""
    return texts.str.replace(ZERO_FRACTION, r"\1", regex=True)


def number_in(text: str) -> Decimal | None:
    found = PLAIN_NUMBER.fullmatch(text)
    return Decimal(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else None


def _meaning(text: str) -> Decimal | str:
    """What is left of a text when a spreadsheet or pandas has read it and written it again."""
    number = number_in({"true": "1", "false": "0"}.get(text.lower(), text))
    if number is not None:
        return number
    text = re.sub(r"(?i)(?<=\d)[ t]00:00:00$", "", text)
    return re.sub(r"^(?:0 days |(\d+ )days?,? )0?(?=\d+:)", r"\1", text)  # as Python and pandas write a duration


def unified(labels: pd.Series) -> pd.Series:
    """Each whole number in the shortest of the spellings that it has here."""
    if not any(text.endswith((".0", ",0", "00")) for text in labels.dropna().tolist()):  # far quicker
        return labels
    texts = pd.Series(sorted(labels.dropna().unique(), key=len), dtype="str")
    shortest = texts.groupby(without_zero_fraction(texts)).transform("first")
    return labels if shortest.equals(texts) else labels.map(shortest.set_axis(texts))


def respelt(labels: pd.Series, known: Sequence[str]) -> pd.Series:
    """Each label as it is spelt among the `known` ones, if just one of them means the same: 01 for 1, 3 for 3.0."""
    strangers = set(labels.dropna().unique().tolist()).difference(known)
    found: dict[str, str] = {}
    for key in (_meaning, partial(re.sub, ZERO_FRACTION, r"\1")) if strangers else ():  # the closer match comes last
        counts = Counter(keys := [key(name) for name in known])
        by_key = {meant: name for meant, name in zip(keys, known, strict=True) if counts[meant] == 1}
        found |= {text: by_key[meant] for text in strangers if (meant := key(text)) in by_key}
    return labels.map(found).astype("str").fillna(labels) if found else labels
