"""Users' text and numbers in a terminal or in Markdown."""

import math
import re

MARKDOWN_SYNTAX = re.compile(
    r"""
    [\\`*|&]                        # always special
    | <(?![\d ])                    # a tag, but not `<0.001`
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore, unless it is inside a word
    | \](?=[(\[:])                  # the end of a link's text, but not of an interval
    """,
    re.VERBOSE,
)


def printable(text: str) -> str:
    """The text with control characters spelled out, so that it cannot move the cursor."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def markdown(text: str) -> str:
    """The text on one line, with a backslash before whatever Markdown would take as syntax."""
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))


def sentences(*parts: str) -> str:
    """The parts joined by spaces, without the empty ones."""
    return " ".join(filter(None, parts))


def number(value: float, form: str = ".3f") -> str:
    """A number in the format `form`, or "n/a" for NaN. A value that rounds to 0 has no minus sign."""
    return "n/a" if math.isnan(value) else format(value, f"z{form}")


def span(low: float, high: float, form: str = ".3f") -> str:
    """An interval, such as "0.120 to 0.340"."""
    return "n/a" if math.isnan(low) else f"{number(low, form)} to {number(high, form)}"
