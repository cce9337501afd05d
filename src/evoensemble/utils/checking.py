"""Checking what users wrote against typed fields, so that every mistake is reported at once."""

import dataclasses
import inspect
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from evoensemble.utils.errors import UserError, suggest

T = TypeVar("T")
SAFE_NAME = r"[A-Za-z0-9][A-Za-z0-9_.+-]*"
LONGEST_NAME = 80
INVALID: Any = object()


def at(where: str, key: object) -> str:
    return f"{where}.{key}" if where else str(key)


@cache
def hints_of(owner: Any) -> dict[str, Any]:
    try:
        return get_type_hints(owner, include_extras=True)
    except Exception:  # a plug-in's annotations may name what only a type checker imports
        return {}


@cache
def _adapter(annotation: Any) -> TypeAdapter:
    try:
        return TypeAdapter(annotation)
    except PydanticUserError:
        return TypeAdapter(Any)


def _kinds(annotation: Any) -> set[Any]:
    """The plain types that a union allows."""
    if get_origin(annotation) is Annotated:
        return _kinds(get_args(annotation)[0])
    is_union = get_args(annotation) and get_origin(annotation) not in (list, dict, Literal)
    return set().union(*map(_kinds, get_args(annotation))) if is_union else {annotation}


class Checker:
    """Collects mistakes, and carries on with defaults so that it finds the rest."""

    def __init__(self) -> None:
        self.mistakes: list[str] = []
        self.notes: list[str] = []
        self._used: dict[str, bool] = {}

    def add(self, where: str, message: str) -> None:
        self.mistakes.append(f"{where}: {message}" if where else message)

    def note_use(self, setting: str, is_read: bool) -> None:
        """A setting is idle only if no trial on any data set reads it."""
        self._used[setting] = is_read or self._used.get(setting, False)

    def finish(self) -> list[str]:
        """Raise the mistakes as one, or give the warnings."""
        mistakes = list(dict.fromkeys(self.mistakes))
        if len(mistakes) > 1:
            raise UserError(
                f"There are {len(mistakes)} mistakes in the settings:\n"
                + "\n".join(f"  - {mistake}" for mistake in mistakes)
            )
        if mistakes:
            raise UserError(f"There is a mistake in the settings:\n  - {mistakes[0]}")
        idle = [
            f"{name}: no part of a trial reads it, so it has no effect."
            for name, used in self._used.items()
            if not used
        ]
        return list(dict.fromkeys(self.notes)) + idle

    @contextmanager
    def catching(self, where: str) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.add(where, str(error))

    def value(self, raw: Any, annotation: Any, where: str) -> Any:
        """`raw` as that type, or INVALID. Text such as "1e-3" counts as a number: YAML and `--config` give that."""
        kinds = _kinds(annotation)
        if dataclasses.is_dataclass(annotation):
            return self.build(annotation, raw, where) or INVALID  # type: ignore[arg-type]
        if (
            get_origin(annotation) is list
            and dataclasses.is_dataclass(item := get_args(annotation)[0])
            and isinstance(raw, list)
        ):
            return [built for place, entry in enumerate(raw) if (built := self.build(item, entry, f"{where}[{place}]"))]  # type: ignore[arg-type]
        if raw in ("null", "None") and type(None) in kinds:
            return None
        if isinstance(raw, str) and int in kinds and float not in kinds and re.fullmatch(r"\d+(\.\d+)?e\+?\d+", raw):
            raw = float(raw)  # a count such as 3e6
        try:
            value = _adapter(annotation).validate_python(raw)
        except ValidationError as error:
            self.add(where, _explain(raw, error))
            return INVALID
        if isinstance(raw, bool) and not isinstance(value, bool):
            self.add(where, f"{str(raw).lower()} is not a number. Write a number.")
        elif isinstance(value, float) and (math.isnan(value) or (math.isinf(value) and "threshold" not in where)):
            self.add(where, f"{value} is not a finite number. Write one that is.")
        elif {int, float} <= kinds and isinstance(value, float) and str(raw) == "1":
            self.add(where, "1 is too small for a count. For the whole, as a fraction, write 1.0.")
        else:
            return value
        return INVALID

    def values(self, raw: Any, annotations: Mapping[str, Any], where: str) -> dict[str, Any]:
        """Those entries of `raw` that are known and valid."""
        if not isinstance(raw, Mapping | None):
            self.add(where, f"{raw!r} should be a mapping, with keys among: {', '.join(annotations)}.")
            return {}
        found = {}
        for key, entry in (raw or {}).items():
            if key not in annotations:
                self.add(
                    at(where, key), "unknown key. " + (suggest(str(key), annotations) if annotations else "Remove it.")
                )
            elif (value := self.value(entry, annotations[key], at(where, key))) is not INVALID:
                found[key] = value
        return found

    def build(self, cls: Callable[..., T], raw: Any, where: str, others: tuple[str, ...] = ()) -> T | None:
        """A dataclass, or None if it lacks what it needs. `others` are keys that the caller reads."""
        found, lacking = self.values(raw, hints_of(cast(Any, cls)) | dict.fromkeys(others, Any), where), False
        for field in dataclasses.fields(cls):  # type: ignore[arg-type]
            if field.name in found and field.default == found[field.name]:
                del found[field.name]  # 0 for 0.0 must not look like a change
            elif field.name not in found and field.default is dataclasses.MISSING is field.default_factory:
                lacking = True
                if not isinstance(raw, Mapping) or field.name not in raw:
                    self.add(at(where, field.name), "it is required. Add it.")
        if lacking:
            return None
        built = cls(**{key: value for key, value in found.items() if key not in others})
        self.mistakes += [at(where, problem) for problem in getattr(built, "problems", list)()]
        return built

    def options(self, function: Callable[..., Any], raw: Mapping[str, Any], where: str, ours: bool) -> dict[str, Any]:
        """A function's options, with its defaults filled in, so that writing a default out changes nothing."""
        listed = list(inspect.signature(function).parameters.values())[1:]
        named = [
            parameter
            for parameter in listed
            if parameter.kind is parameter.KEYWORD_ONLY
            or (not ours and parameter.kind is parameter.POSITIONAL_OR_KEYWORD)
        ]
        annotations = (
            dict.fromkeys(raw, Any) if any(parameter.kind is parameter.VAR_KEYWORD for parameter in listed) else {}
        )
        annotations |= {parameter.name: hints_of(function).get(parameter.name, Any) for parameter in named}
        for parameter in named:
            if parameter.default is parameter.empty and parameter.name not in raw:
                self.add(at(where, parameter.name), "it is required. Add it.")
        defaults = {
            parameter.name: parameter.default
            for parameter in named
            if isinstance(parameter.default, str | int | float | None)
        }
        return defaults | self.values(raw, annotations, where)

    def name(self, name: object, where: str) -> str:
        """A name that becomes part of a path."""
        if not re.fullmatch(SAFE_NAME, str(name)) or len(str(name)) > LONGEST_NAME:
            tidy = re.sub(r"[^A-Za-z0-9_+-]+", "_", str(name)).strip("_+-")[:LONGEST_NAME] or "name"
            self.add(where, f"{name!r} is not safe in a path. Use letters, digits, _ . + and -, as in {tidy!r}.")
        return str(name)

    def distinct(self, labels: list[str], where: str) -> None:
        """Some file systems do not tell letter cases apart."""
        folded = [label.casefold() for label in labels]
        for label in {label for label in labels if folded.count(label.casefold()) > 1}:
            self.add(where, f"{label!r} occurs twice. Remove one, or give each a `label` of its own.")


def _explain(raw: Any, error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "literal_error" and isinstance(first["input"], str):
        return f"{first['input']!r} is not valid. " + suggest(
            first["input"], re.findall(r"'([^']*)'", first["ctx"]["expected"])
        )
    wanted = dict.fromkeys(
        problem["msg"].removeprefix("Input should be ").split(", unable")[0].split(", got")[0]
        for problem in error.errors()
    )
    return f"{raw!r} is not valid. It should be {', or '.join(wanted)}."
