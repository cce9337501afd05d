"""A trial's settings, and what each part of a trial declares: the settings that it `reads`, and what it `needs`.

A part is a search, a heuristic, an algorithm or a task. Its settings are a dataclass, which is called a model here,
as in pydantic. That has nothing to do with a fitted model.
"""

from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields
from functools import cache
from types import SimpleNamespace
from typing import Annotated, Any, Self, TypeVar

from annotated_types import Ge, Gt, Le

from evoensemble.utils import catalogue
from evoensemble.utils.plugins import find

T = TypeVar("T")
Chance = Annotated[float, Ge(0), Le(1)]
Fraction = Annotated[float, Gt(0), Le(1)]

# What a task may offer, and a part may need.
LABELLED_ROWS = "labelled rows"
CLASSES = "classes"
EPISODES = "episodes"


class Settings(SimpleNamespace):
    """A trial's settings, flat as users write them. Each part takes its own, as a typed model."""

    def of(self, model: type[T]) -> T:
        """An instance of the dataclass `model`, with its defaults for whatever is not here."""
        given = vars(self)
        return model(**{name: given[name] for name in names_of([model]) if name in given})

    def only(self, model: type) -> Self:
        """The settings of the dataclass `model` alone, with its defaults for whatever is not here."""
        return type(self)(**vars(self.of(model)))

    def replace(self, **changes: Any) -> Self:
        """A copy with these settings changed or added."""
        return type(self)(**vars(self) | changes)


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
    """The names of these dataclasses' fields."""
    return [field.name for model in models for field in fields(model)]


def defaults_of(models: Iterable[Any]) -> dict[str, Any]:
    """The defaults of these dataclasses' fields, by name. Where two models share a name, the later one counts."""
    defaults = {}
    for model in models:
        for field in fields(model):
            if field.default_factory is not MISSING:
                defaults[field.name] = field.default_factory()
            elif field.default is not MISSING:
                defaults[field.name] = field.default
    return defaults


@cache
def all_models() -> list[Any]:
    """The settings of every built-in part. A config may name any of them, and is warned if its trials read none."""
    paths = [*catalogue.SEARCHES.values(), *catalogue.HEURISTICS.values(), *catalogue.TASKS.values()]
    models = [model for path in paths for model in find(path).reads]
    return list(dict.fromkeys(models))
