"""What a part of a trial declares: the settings that it `reads`, and what it `needs` of the task."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import cache
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar

from annotated_types import Ge, Gt, Le

from evoensemble.utils import catalogue
from evoensemble.utils.plugins import find

T = TypeVar("T")
Chance = Annotated[float, Ge(0), Le(1)]
Fraction = Annotated[float, Gt(0), Le(1)]
LABELLED_ROWS, CLASSES, EPISODES = "labelled rows", "classes", "episodes"
"""What a task may offer."""


class Settings(SimpleNamespace):
    """A trial's settings, flat as users write them. Each part takes its own, as a typed model."""

    def of(self, model: type[T]) -> T:
        given = vars(self)
        return model(**{name: given[name] for name in names_of([model]) if name in given})


def declare(**traits: Any) -> Callable[[T], T]:
    """Give a function the attributes that a class states in its body, such as `reads` and `needs`."""

    def decorate(function: T) -> T:
        vars(function).update(traits)
        return function

    return decorate


def lacking(part: Any, offers: Iterable[str]) -> str | None:
    """The first thing that a part needs, and a task does not offer."""
    return next((need for need in getattr(part, "needs", ()) if need not in offers), None)


def names_of(models: Iterable[Any]) -> list[str]:
    return [field.name for model in models for field in fields(model)]


@cache
def all_models() -> list[Any]:
    """The settings of every part."""
    tables = catalogue.SEARCHES, catalogue.HEURISTICS, catalogue.TASKS
    return list(dict.fromkeys(model for table in tables for path in table.values() for model in find(path).reads))
