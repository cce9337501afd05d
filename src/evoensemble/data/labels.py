"""When two texts name the same class or category."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

PLAIN_NUMBER = re.compile(r"(?![-+]?[1-9]\d{0,2}[.,]\d{3}$)([-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d{1,3})?)\s?(%?)")
"""Not 1,000, whose mark may be for thousands."""


def without_zero_fraction(texts: pd.Series) -> pd.Series:
    """3 for 3.0 and 3,00. Three zeros may be a thousand, and stay."""
    return texts.str.replace(r"^(-?\d+)[.,](?:00?|0{4,})$", r"\1", regex=True)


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
    texts = pd.Series(sorted(labels.dropna().unique(), key=len), dtype="str")
    shortest = texts.groupby(without_zero_fraction(texts)).transform("first")
    return labels if shortest.equals(texts) else labels.map(shortest.set_axis(texts))


def respelt(labels: pd.Series, known: Sequence[str]) -> pd.Series:
    """Each label as it is spelt among the `known` ones, if just one of them means the same: 01 for 1, 3 for 3.0."""
    strangers = pd.Series(labels[labels.notna() & ~labels.isin(known)].unique(), dtype="str")
    if strangers.empty:
        return labels
    names, found = pd.Series(known, dtype="str"), pd.Series(np.nan, strangers.index, object)
    for key in (without_zero_fraction, lambda texts: texts.map(_meaning)):
        by_key = names.set_axis(key(names))
        found = found.fillna(key(strangers).map(by_key[~by_key.index.duplicated(keep=False)]))
    return labels.map(found.set_axis(strangers)).astype("str").fillna(labels)
