"""Runs a user's search: makes it from the arguments that it names, checks what it returns, and stores its state."""

import dataclasses
import inspect
from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import MISSING, dataclass, field, make_dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self, cast

import numpy as np

from evoensemble.ensemble.pool import Pool
from evoensemble.members.base import Members, pack, unpack
from evoensemble.members.neat.dense import networks
from evoensemble.members.neat.members import NeatMembers
from evoensemble.metrics.votes import Vote
from evoensemble.search.base import BaseSearch, Evaluated, Heuristic
from evoensemble.search.checkpoints import STORABLE, Codec
from evoensemble.search.evaluator import Evaluator, RowEvaluator
from evoensemble.search.neat.breeder import Breeder, NeatOperators
from evoensemble.search.neat.settings import BreedingSettings, GradientSettings
from evoensemble.search.settings import ArchiveSettings, MemorySettings, RunSettings
from evoensemble.utils.catalogue import ADAPT_USER_SEARCH
from evoensemble.utils.checking import hints_of
from evoensemble.utils.costs import Size
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import Reference, blamed_on, fault, name_of
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import LABELLED_ROWS, Settings, defaults_of, names_of

ROW_ARGUMENTS = ("X", "y", "sample_weight")
ARGUMENTS = ("inputs", "outputs", "rng", "seed", "neat", "settings", *ROW_ARGUMENTS)
"""What a constructor is given if it names it. All else that it names is a setting, as `population` is."""
OWN_MEMBERS_NEED = ("__len__", "outputs", "take", "join")
RESERVED_COLUMNS = ("data", "config", "method", "seed", "generation", "steps")
"""The columns of a study's histories that name the trial, and those that the loop reads back."""
USE_OUR_MEMBERS = "Make members with `evoensemble.networks`, or with the constructor's argument `neat`"


def adapt(user_class: Any, reference: Reference) -> type[BaseSearch]:
    """The subclass of `UserSearch` that runs this class."""
    if not isinstance(user_class, type):
        raise UserError(f"{name_of(reference)} is not a class. Give the search's class, and its settings beside it.")
    if unwritten := getattr(user_class, "__abstractmethods__", ()):  # it inherits from `Search`
        raise fault(reference, f"lacks `{'`, `'.join(sorted(unwritten))}`")
    return type(user_class.__name__, (UserSearch,), {"user_class": user_class, "reference": reference})


def _options_of(parameters: Mapping[str, inspect.Parameter], hints: Mapping[str, Any], own_dataclass: Any) -> type:
    """A dataclass of a search's settings: its constructor's other arguments, and the fields of its own dataclass."""
    declared = {
        name: (hints.get(name), MISSING if parameter.default is parameter.empty else parameter.default)
        for name, parameter in parameters.items()
        if name not in ARGUMENTS
    }
    if own_dataclass:
        defaults = defaults_of([own_dataclass])
        for name in names_of([own_dataclass]):
            declared[name] = (hints_of(own_dataclass).get(name), defaults.get(name, MISSING))
    fields = [_setting_field(name, hint, default) for name, (hint, default) in declared.items()]
    return make_dataclass("Options", fields, kw_only=True)


def _setting_field(name: str, hint: Any, default: Any) -> tuple[str, Any, Any]:
    """For `make_dataclass`. A default that JSON cannot hold is recorded as None, and left to the user's class."""
    if hint is None:
        hint = type(default) if type(default) in (float, bool, str) else Any
    if default is MISSING:
        return name, hint, field()
    return name, hint, field(default_factory=partial(deepcopy, default if _is_plain(default) else None))


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return type(value) in (type(None), bool, int, float, str)


class UserSearch(BaseSearch):
    """Stands between the loop and a user's search, so that each of its faults is reported under its name.

    A subclass gives `user_class` and `reference`. Its settings and needs then follow from that class's constructor.
    """

    user_class: ClassVar[type]
    reference: ClassVar[Reference]
    parameters: ClassVar[dict[str, inspect.Parameter]]
    """The parameters of its constructor."""
    own_dataclass: ClassVar[Any]
    """The annotation of its parameter `settings`, if that is a dataclass."""
    options: ClassVar[type]
    """A dataclass of all its settings."""
    takes_behaviour: ClassVar[bool]
    """Whether its `tell` names that argument."""
    sees_all_rows = True
    code = (ADAPT_USER_SEARCH, f"{networks.__module__}:")

    def __init_subclass__(cls) -> None:
        user_class: Any = cls.user_class
        cls.parameters = {
            name: parameter
            for name, parameter in inspect.signature(user_class).parameters.items()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }
        is_dataclass = dataclasses.is_dataclass(user_class)
        hints = hints_of(user_class if is_dataclass else inspect.getattr_static(user_class, "__init__"))
        cls.own_dataclass = hints.get("settings") if dataclasses.is_dataclass(hints.get("settings")) else None
        cls.options = _options_of(cls.parameters, hints, cls.own_dataclass)
        cls.takes_behaviour = "behaviour" in inspect.signature(user_class.tell).parameters

        uses_neat = "neat" in cls.parameters
        cls.genome = "neat" if uses_neat else "own"
        if "reads" not in vars(cls):
            neat_settings = (BreedingSettings, GradientSettings, MemorySettings) if uses_neat else ()
            cls.reads = (RunSettings, ArchiveSettings, *neat_settings, cls.options)
        required = [name for name, parameter in cls.parameters.items() if parameter.default is parameter.empty]
        cls.needs = (LABELLED_ROWS,) if set(required) & set(ROW_ARGUMENTS) else ()

    def __init__(self, task: Evaluator, settings: Settings, seed: int, start: NeatMembers | None = None) -> None:
        super().__init__(task, settings, seed)
        self.rng = stream(seed, "search")
        run = settings.only(RunSettings)
        settings = run.replace(**vars(settings))  # with the defaults of `population` and the like
        settings.generations = self.generations(run)
        offered = {"inputs": task.inputs, "outputs": task.outputs, "rng": self.rng, "seed": seed, "settings": settings}
        if hasattr(task, "rows"):
            table = cast(RowEvaluator, task)
            arrays = (table.rows.features, table.rows.labels, table.weights)
            for name, array in zip(ROW_ARGUMENTS, arrays, strict=True):
                if name in self.parameters:
                    offered[name] = array.copy()  # fitness is measured on the originals
        if "neat" in self.parameters:
            offered["neat"] = NeatOperators(Breeder(task, settings, start), self.rng)
        with blamed_on(self.reference):
            if self.own_dataclass:
                offered["settings"] = self._own_settings(settings)
            arguments = self._option_values(settings) | offered
            self.search = self.user_class(**{name: arguments[name] for name in self.parameters if name in arguments})

    @classmethod
    def mistakes(cls, settings: Settings, offers: Collection[str]) -> list[str]:
        """What the user's dataclass raises. A required setting that is missing has been reported already."""
        required = set(names_of([cls.options])) - defaults_of([cls.options]).keys()
        if cls.own_dataclass and all(getattr(settings, name) is not None for name in required):
            try:
                cls._own_settings(settings)
            except UserError as error:
                return [f"search: {error}"]
        return []

    @classmethod
    def _own_settings(cls, settings: Settings) -> Any:
        """An instance of the user's dataclass, which may refuse the values."""
        with blamed_on(cls.reference):
            return Settings(**cls._option_values(settings)).of(cls.own_dataclass)

    @classmethod
    def _option_values(cls, settings: Settings) -> dict[str, Any]:
        defaults = defaults_of([cls.options])
        values = {}
        for name, value in vars(settings.of(cls.options)).items():
            if value is None and name in defaults and defaults[name] is None:
                continue  # the class's own default applies
            was_tuple = isinstance(value, list) and isinstance(defaults.get(name), tuple)  # JSON has only lists
            values[name] = tuple(value) if was_tuple else deepcopy(value)
        return values

    def plan(self, last: int) -> bool:
        sees_all_settings = "settings" in self.parameters and not self.own_dataclass
        return sees_all_settings or "generations" in names_of([self.options])

    def ask(self, generation: int) -> Members:
        with blamed_on(self.reference):
            return self._checked(self.search.ask(generation), "ask")

    def evaluate(self, members: Members, generation: int, heuristic: Heuristic) -> Evaluated:
        evaluation = self.task.evaluate(members, generation)
        fitness = heuristic(evaluation, generation)
        self._also_told = {"behaviour": evaluation.descriptors().copy()} if self.takes_behaviour else {}
        return Evaluated(fitness, evaluation.record())

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        with blamed_on(self.reference):
            record = self.search.tell(fitness.copy(), **self._also_told)
        if record is None:
            return {}
        if not isinstance(record, Mapping) or not all(isinstance(value, Real | np.bool_) for value in record.values()):
            raise fault(self.reference, f"returned {record!r:.80} from `tell`, and not None or a dictionary of numbers")
        if reserved := [name for name in RESERVED_COLUMNS if name in record]:
            raise fault(self.reference, f"returned the column `{reserved[0]}` from `tell`, which the history has")
        return {str(name): float(value) for name, value in record.items()}

    def result(self) -> Members | None:
        with blamed_on(self.reference):
            result = self.search.result()
            if isinstance(result, Pool):
                self.held_out = result.held_out
                result = result.members
            return None if result is None else self._checked(result, "result")

    def get_state(self) -> dict[str, Any]:
        with blamed_on(self.reference):
            state = self.search.get_state()
        try:
            return {"own": StateCodec(self.rng).encode(state), "rng": self.rng.bit_generator.state}
        except TypeError as error:
            allowed = f"our members, NumPy's default generator, {STORABLE}"
            raise fault(self.reference, f"put a {error} in its state, which can hold only {allowed}") from None

    def set_state(self, state: dict[str, Any]) -> None:
        self.rng.bit_generator.state = state["rng"]
        own_state = StateCodec(self.rng).decode(state["own"])
        with blamed_on(self.reference):
            self.search.set_state(own_state)

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        return float(getattr(cls.user_class, "seconds_per_generation", 0.0)), 0.0

    def _checked(self, members: Any, method: str) -> Members:
        """Check the members that a `method` returned, and give them the task's vote."""
        shape = (self.task.inputs, self.task.outputs)
        if isinstance(members, NeatMembers):
            if members.shape != shape:
                raise fault(
                    self.reference, f"returned networks whose (inputs, outputs) are {members.shape}, not {shape}"
                )
            checked: Members = replace(members, vote=self.task.vote)
        elif not all(hasattr(members, name) for name in OWN_MEMBERS_NEED):
            raise fault(self.reference, f"returned {type(members).__name__} from `{method}`. {USE_OUR_MEMBERS}")
        elif not hasattr(self.task, "rows"):
            what = f"returned {type(members).__name__}, which cannot play episodes"
            raise fault(self.reference, f"{what}. {USE_OUR_MEMBERS}")
        else:
            checked = OwnMembers(members, shape, self.task.vote)
        if not len(checked):
            raise fault(self.reference, f"returned no members from `{method}`")
        return checked


class StateCodec(Codec):
    """Stores members and random generators too. `rng` is the one that the search's constructor was given."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def encode(self, value: Any) -> Any:
        if value is self.rng:  # it must come back as the same object, which `neat` draws from too
            return ["rng", None]
        if isinstance(value, np.random.Generator) and isinstance(value.bit_generator, np.random.PCG64):
            return ["generator", value.bit_generator.state]
        if isinstance(value, NeatMembers):
            return ["members", pack(value)]
        return super().encode(value)

    def decode(self, stored: Any) -> Any:
        match stored:
            case ["rng", _]:
                return self.rng
            case ["generator", state]:
                generator = np.random.default_rng(0)
                generator.bit_generator.state = state
                return generator
            case ["members", content]:
                return unpack(content)
        return super().decode(stored)


@dataclass(frozen=True)
class OwnMembers:
    """Members of a user's own class. They work in memory, but no file can hold them, since loading runs no code."""

    members: Any
    shape: tuple[int, int]
    """The numbers of inputs and outputs."""
    vote: Vote

    @property
    def kind(self) -> str:
        return name_of(type(self.members))

    def __len__(self) -> int:
        return len(self.members)

    def outputs(self, features: np.ndarray, row_ids: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        with blamed_on(type(self.members)):
            outputs = np.ascontiguousarray(self.members.outputs(features), np.float32)
        wanted = (len(self), self.shape[1], len(features))
        if outputs.shape != wanted:
            raise fault(self.kind, f"gave outputs of shape {outputs.shape}, not (members, outputs, rows) = {wanted}")
        if not np.isfinite(outputs).all():
            raise fault(self.kind, "gave an output that is NaN or infinite")
        return outputs

    def take(self, positions: np.ndarray) -> Self:
        with blamed_on(type(self.members)):
            return replace(self, members=self.members.take(positions))

    def join(self, other: Self) -> Self:
        with blamed_on(type(self.members)):
            return replace(self, members=self.members.join(other.members))

    def content(self) -> dict[str, Any]:
        raise UserError(
            f"Members of the class {self.kind} cannot be stored, in a study or a model file, since loading a file runs "
            f"no code from it. {USE_OUR_MEMBERS}."
        )

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        raise NotImplementedError("no file holds such members")
