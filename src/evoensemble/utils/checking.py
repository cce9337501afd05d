"""Checking what users wrote against typed fields, so that every mistake is reported at once."""

import dataclasses
import inspect
import math
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from evoensemble.utils.errors import UserError, suggest

T = TypeVar("T")
SAFE_NAME = r"[A-Za-z0-9][A-Za-z0-9_.+-]*"
LONGEST_NAME = 80
COUNT_WITH_EXPONENT = r"\d+(\.\d+)?e\+?\d+"
"""Such as 3e6, which YAML reads as text."""
INVALID: Any = object()
"""Stands for a value that was refused, since None may be a valid one."""


def at(where: str, key: object) -> str:
    """The dotted path of a key within the settings."""
    return f"{where}.{key}" if where else str(key)


@cache
def hints_of(owner: Any) -> dict[str, Any]:
    """The annotations of a class or function, with their constraints."""
    try:
        return get_type_hints(owner, include_extras=True)
    except Exception:  # a plug-in's annotations may name what only a type checker imports
        return {}


class Checker:
    """Collects mistakes, and carries on with defaults so that it finds the rest.

    In each method, `raw` is what the user wrote, and `where` is its dotted path, for messages.
    """

    def __init__(self) -> None:
        self.mistakes: list[str] = []
        self.notes: list[str] = []
        self._is_read: dict[str, bool] = {}

    def add(self, where: str, message: str) -> None:
        """Note a mistake."""
        self.mistakes.append(f"{where}: {message}" if where else message)

    def note_use(self, setting: str, is_read: bool) -> None:
        """Note whether a trial reads the setting. `finish` warns of those that no trial on any data set reads."""
        self._is_read[setting] = is_read or self._is_read.get(setting, False)

    def finish(self) -> list[str]:
        """Raise the mistakes as one `UserError`, or return the warnings."""
        mistakes = list(dict.fromkeys(self.mistakes))
        if mistakes:
            there_are = "There is a mistake" if len(mistakes) == 1 else f"There are {len(mistakes)} mistakes"
            listing = "\n".join(f"  - {mistake}" for mistake in mistakes)
            raise UserError(f"{there_are} in the settings:\n{listing}")
        warnings = list(dict.fromkeys(self.notes))
        for setting, is_read in self._is_read.items():
            if not is_read:
                warnings.append(f"{setting}: no part of a trial reads it, so it has no effect.")
        return warnings

    @contextmanager
    def catching(self, where: str) -> Iterator[None]:
        """Note a `UserError` in the block as a mistake, and carry on after the block."""
        try:
            yield
        except UserError as error:
            self.add(where, str(error))

    def value(self, raw: Any, annotation: Any, where: str) -> Any:
        """`raw` as that type, or INVALID. Text such as "1e-3" counts as a number: YAML and `--config` give that."""
        if _is_dataclass(annotation):
            return self.build(annotation, raw, where) or INVALID
        if get_origin(annotation) is list and isinstance(raw, list):
            (item_type,) = get_args(annotation)
            if _is_dataclass(item_type):
                items = [self.build(item_type, entry, f"{where}[{index}]") for index, entry in enumerate(raw)]
                return [item for item in items if item]

        types = _allowed_types(annotation)
        if isinstance(raw, str) and raw in ("null", "None") and type(None) in types:
            return None
        is_count = int in types and float not in types
        if is_count and isinstance(raw, str) and re.fullmatch(COUNT_WITH_EXPONENT, raw):
            raw = float(raw)
        try:
            value = _adapter(annotation).validate_python(raw)
        except ValidationError as error:
            self.add(where, _explain(raw, error))
            return INVALID
        is_threshold = "threshold" in where  # it may be infinite, so that it is never reached
        if mistake := _number_mistake(raw, value, types, may_be_infinite=is_threshold):
            self.add(where, mistake)
            return INVALID
        return value

    def values(self, raw: Any, annotations: Mapping[str, Any], where: str) -> dict[str, Any]:
        """The entries of the mapping `raw` that are known and valid. The others are noted as mistakes."""
        if not isinstance(raw, Mapping | None):
            self.add(where, f"{raw!r} should be a mapping, with keys among: {', '.join(annotations)}.")
            return {}
        valid = {}
        for key, entry in (raw or {}).items():
            if key not in annotations:
                remedy = suggest(str(key), annotations) if annotations else "Remove it."
                self.add(at(where, key), f"unknown key. {remedy}")
                continue
            value = self.value(entry, annotations[key], at(where, key))
            if value is not INVALID:
                valid[key] = value
        return valid

    def build(self, cls: Callable[..., T], raw: Any, where: str, others: tuple[str, ...] = ()) -> T | None:
        """An instance of a dataclass, or None if it lacks what it needs.

        `others` are keys that the caller reads. A class may have a method `problems`, which lists further mistakes.
        """
        dataclass = cast(Any, cls)
        valid = self.values(raw, hints_of(dataclass) | dict.fromkeys(others, Any), where)
        is_complete = True
        for field in dataclasses.fields(dataclass):
            is_required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
            if field.name in valid and field.default == valid[field.name]:
                del valid[field.name]  # 0 for 0.0 must not look like a change
            elif field.name not in valid and is_required:
                is_complete = False
                was_refused = isinstance(raw, Mapping) and field.name in raw
                if not was_refused:
                    self.add(at(where, field.name), "it is required. Add it.")
        if not is_complete:
            return None
        built = cls(**{key: value for key, value in valid.items() if key not in others})
        if hasattr(built, "problems"):
            self.mistakes += [at(where, problem) for problem in built.problems()]
        return built

    def options(self, function: Callable[..., Any], raw: Mapping[str, Any], where: str, ours: bool) -> dict[str, Any]:
        """A function's options, with its defaults filled in, so that writing a default out changes nothing.

        They are its parameters after the first or, for a function that is `ours`, only the keyword-only ones.
        """
        annotations: dict[str, Any] = {}
        defaults = {}
        hints = hints_of(function) if isinstance(function, Hashable) else {}  # a user's callable object may not be
        for parameter in list(inspect.signature(function).parameters.values())[1:]:
            if parameter.kind is parameter.VAR_KEYWORD:  # it takes any option
                annotations = dict.fromkeys(raw, Any) | annotations
            is_option = parameter.kind is parameter.KEYWORD_ONLY or (
                parameter.kind is parameter.POSITIONAL_OR_KEYWORD and not ours
            )
            if not is_option:
                continue
            annotations[parameter.name] = hints.get(parameter.name, Any)
            if isinstance(parameter.default, str | int | float | None):
                defaults[parameter.name] = parameter.default
            elif parameter.default is parameter.empty and parameter.name not in raw:
                self.add(at(where, parameter.name), "it is required. Add it.")
        return defaults | self.values(raw, annotations, where)

    def name(self, name: object, where: str) -> str:
        """Check a name that becomes part of a path, and return it as text."""
        text = str(name)
        if not re.fullmatch(SAFE_NAME, text) or len(text) > LONGEST_NAME:
            example = re.sub(r"[^A-Za-z0-9_+-]+", "_", text).strip("_+-")[:LONGEST_NAME] or "name"
            self.add(where, f"{name!r} is not safe in a path. Use letters, digits, _ . + and -, as in {example!r}.")
        return text

    def distinct(self, labels: list[str], where: str) -> None:
        """Labels must differ by more than letter case, which some file systems ignore."""
        folded = [label.casefold() for label in labels]
        for label in dict.fromkeys(labels):
            if folded.count(label.casefold()) > 1:
                self.add(where, f"{label!r} occurs twice. Remove one, or give each a `label` of its own.")


def _is_dataclass(annotation: Any) -> bool:
    """Unlike the standard library's, it does not narrow the type of its argument to one that cannot be called."""
    return dataclasses.is_dataclass(annotation)


@cache
def _adapter(annotation: Any) -> TypeAdapter:
    try:
        return TypeAdapter(annotation)
    except PydanticUserError:  # a plug-in's own type, which pydantic cannot check
        return TypeAdapter(Any)


def _allowed_types(annotation: Any) -> set[Any]:
    """The plain types that a union allows."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        return _allowed_types(arguments[0])
    if not arguments or origin in (list, dict, Literal):
        return {annotation}
    return {allowed for argument in arguments for allowed in _allowed_types(argument)}


def _number_mistake(raw: Any, value: Any, types: set[Any], may_be_infinite: bool) -> str | None:
    """What is wrong with a number that pydantic has accepted, if anything is."""
    if isinstance(raw, bool) and not isinstance(value, bool):
        return f"{str(raw).lower()} is not a number. Write a number."
    if not isinstance(value, float):
        return None
    if math.isnan(value) or (math.isinf(value) and not may_be_infinite):
        return f"{value} is not a finite number. Write one that is."
    if {int, float} <= types and str(raw) == "1":  # a count or a fraction, and it could be either
        return "1 is too small for a count. For the whole, as a fraction, write 1.0."
    return None


def _explain(raw: Any, error: ValidationError) -> str:
    """Pydantic's complaints, of which a union has one for each of its types, as one sentence."""
    problems = error.errors()
    first = problems[0]
    if first["type"] == "literal_error" and isinstance(first["input"], str):
        choices = re.findall(r"'([^']*)'", first["ctx"]["expected"])
        return f"{first['input']!r} is not valid. {suggest(first['input'], choices)}"
    # Of "Input should be a valid number, unable to parse string", only "a valid number" is kept.
    messages = [problem["msg"].removeprefix("Input should be ") for problem in problems]
    wanted = [re.split(", unable|, got", message)[0] for message in messages]
    return f"{raw!r} is not valid. It should be {', or '.join(dict.fromkeys(wanted))}."
