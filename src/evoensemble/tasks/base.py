"""What a kind of task answers. Its class says what holds for the kind, and an instance is one entry of `data`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

from evoensemble.data.targets import Classes, Target
from evoensemble.metrics.base import Metric, as_metric
from evoensemble.storage.records import Description
from evoensemble.utils.catalogue import TASKS
from evoensemble.utils.checking import Checker
from evoensemble.utils.costs import Cost, Size
from evoensemble.utils.entries import Named
from evoensemble.utils.plugins import find
from evoensemble.utils.settings import Settings


class Preparation(NamedTuple):
    """What the rule `prepare` depends on."""

    settings: dict[str, Any]
    modules: tuple[str, ...] = ()
    downloads: tuple[str, ...] = ()


class TaskKind(ABC):
    name: ClassVar[str]
    offers: ClassVar[tuple[str, ...]]
    reads: ClassVar[tuple[type, ...]]
    stages: ClassVar[dict[str, str]]
    """By rule, the function that does this kind's part. Each is found by name, so that no job depends on another's."""
    mark: ClassVar[str]
    """The key that only this kind's stored descriptions have."""
    usual_metric: ClassVar[str]
    baselines: ClassVar[dict[str, str]]
    usual_baselines: ClassVar[tuple[str, ...]]
    agent_sets: ClassVar[dict[str, str]] = {}
    learner: ClassVar[str | None] = None
    """What scikit-learn calls its estimators for this kind."""
    cases: ClassVar[str]
    """What scores are taken on, in a caption."""
    diversity: ClassVar[dict[str, str]] = {}
    """The survey's measures of it, each with its heading."""
    about_diversity: ClassVar[str] = ""
    draws_bars: ClassVar[bool] = False
    is_animated: ClassVar[bool] = False
    """Whether a study films one of its models at work."""

    label: str
    source: Any
    split: Any = None
    size: Size = Size()

    @classmethod
    def admit(cls, check: Checker, name: str, needs: Iterable[str], where: str) -> None:
        """Refuse a part by its name, if it needs what this kind does not offer."""
        for need in [need for need in needs if need not in cls.offers][:1]:
            check.add(where, f"{name} needs {need}, which a {cls.name} task lacks. Remove it.")

    def read_metric(self, check: Checker, asked: Any, where: str) -> Metric:
        """The metric that a user has `asked` for, or the usual one: for None, after a mistake, or with no choice."""
        return as_metric(self.usual_metric)

    def check_metric(self, check: Checker, metric: Metric, where: str) -> None:  # noqa: B027
        """Refuse a metric that cannot score this data. Call `reconcile` first."""

    @classmethod
    def resolve(cls, settings: Settings, metric: Metric) -> Settings:
        """With this kind's `auto` values settled."""
        return settings

    @classmethod
    def training_figure(cls, source: Any) -> tuple[dict[str, str], str]:
        """The columns of the history to draw, each with its label, and the caption."""
        caption = "Each heuristic has its own scale, which may move during a run. So compare shapes and not heights."
        return {"best_fitness": "best fitness", "mean_fitness": "mean fitness"}, caption

    def plugins(self, check: Checker, settings: Settings, where: str) -> dict[str, Named]:
        """The functions that training takes from the settings."""
        return {}

    @classmethod
    def implied(cls, asked: dict[str, Any]) -> dict[str, Any]:
        """Defaults that follow from the settings which a preset or a user has `asked` for."""
        return {}

    def reconcile(self, check: Checker, configs: list[Settings], has_agents: bool, where: str) -> None:  # noqa: B027
        """Take from a study's configs whatever must hold for all of its scores."""

    @property
    def testing(self) -> dict[str, Any]:
        """What choosing and testing a team depend on, and evolution does not."""
        return {}

    @property
    def team_budget(self) -> float:
        return float("inf")

    @abstractmethod
    def preparation(self, data_dir: str | None, set_aside: str | None) -> Preparation: ...

    @property
    def training_size(self) -> Size:
        return self.size

    @abstractmethod
    def judging_seconds(self, settings: Settings, teams: float) -> float:
        """An estimate for one member, which plays alone and in that many `teams`."""

    def steps_per_member(self, settings: Settings, teams: float) -> float:
        """The steps of episodes that each member plays in a generation."""
        return 0.0

    def generations_in_budget(self, settings: Settings, teams: float) -> float:
        return float("inf")

    def baseline_seconds(self, learning: float) -> float:
        """An estimate, given that of its learning from rows."""
        return learning

    @abstractmethod
    def ensemble_cost(self, members: int, teams: float, metric: Metric) -> Cost:
        """Of an algorithm that would like to score that many `teams`, and of testing its choice."""


def task_kind(name: str) -> type[TaskKind]:
    return find(TASKS[name])


def task_kind_for(target: Target) -> type[TaskKind]:
    """That of a table with this target."""
    return task_kind("classification" if isinstance(target, Classes) else "regression")


def kind_described(description: Description) -> type[TaskKind]:
    """That of a stored model or pool."""
    return {kind.mark in description: kind for kind in map(find, TASKS.values())}[True]
