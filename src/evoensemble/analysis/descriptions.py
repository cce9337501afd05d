"""What the planner tells `aggregate` of a study, and what `study.json` then says of it."""

from typing import Any, NotRequired, TypedDict

from evoensemble.storage.records import Content, Environment, Facts


class Entry(TypedDict):
    """A heuristic, an algorithm, a set of agents or a baseline."""

    label: str
    options: dict[str, Any]
    size: NotRequired[float | None]
    reads: NotRequired[list[str]]


class RecipeDescription(TypedDict):
    settings: dict[str, Any]
    methods: list[Entry]
    algorithms: list[Entry]


class Observed(Facts, total=False):
    """What a data set's trials add to its plan. `rows` are the first split's."""

    splits: dict[str, Content]
    """By seed, its `SplitFacts`."""
    winners: dict[str, dict[str, Any]]
    """By method, the settings that won its sweep."""


class ExperimentDescription(Observed):
    label: str
    metric: str
    source: Content | str
    split: Content | None
    sweep: Content | None
    recipes: dict[str, RecipeDescription]
    agents: list[Entry]
    agent_algorithms: list[Entry]
    baselines: list[Entry]


class Planned(TypedDict):
    seeds: list[int]
    experiments: list[ExperimentDescription]
    sweeps: dict[str, Content]
    """By data set: its `ranges`, and the `algorithm` that ranks."""


class Expected(Planned):
    """Each pool is the fields of an `ExpectedPool`."""

    pools: list[list[Any]]
    searched: list[list[Any]]
    search_seeds: list[int]


class StudyDescription(Planned):
    version: int
    study: str
    environments: list[Environment]
    missing: list[str]
