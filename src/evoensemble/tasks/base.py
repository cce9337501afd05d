"""What the rest of the package may ask of a kind of task, so that nothing else need know which kind it has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

from evoensemble.metrics.base import Metric, as_metric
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
    """The user's modules whose code it runs."""
    downloads: tuple[str, ...] = ()
    """The files that must be fetched first."""


class TaskKind(ABC):
    """Classification, regression or control.

    The class says what holds for the whole kind, and an instance is one entry of a study's `data`. A method that takes
    a `Checker` notes each mistake there, under the dotted path `where`, and carries on.
    """

    name: ClassVar[str]
    offers: ClassVar[tuple[str, ...]]
    """What searches, heuristics and algorithms may count on, such as labelled rows. They list their `needs`."""
    reads: ClassVar[tuple[type, ...]]
    """The dataclasses of the settings that its fitness depends on."""
    usual_metric: ClassVar[str]
    usual_baselines: ClassVar[tuple[str, ...]]
    baselines: ClassVar[dict[str, str]]
    """By name, the import path of the function that makes each."""
    agent_sets: ClassVar[dict[str, str]] = {}
    """The same for the sets of scikit-learn estimators that may stand in for evolved members."""
    learner: ClassVar[str | None] = None
    """What scikit-learn calls its estimators for this kind."""

    # How its results are shown.
    cases: ClassVar[str]
    """What scores are taken on, in a caption."""
    diversity: ClassVar[dict[str, str]] = {}
    """The columns that measure the diversity of a pool, each with its heading."""
    about_diversity: ClassVar[str] = ""
    draws_bars: ClassVar[bool] = False
    """Whether the figure of test scores has bars."""
    is_animated: ClassVar[bool] = False
    """Whether a study films one of its models at work."""

    label: str
    source: Any
    """Where its rows or episodes come from."""
    split: Any = None
    size: Size = Size()

    # Checking the settings.

    @classmethod
    def check_needs(cls, check: Checker, name: str, needs: Iterable[str], where: str) -> None:
        """Refuse the part of that `name`, if it needs what this kind does not offer."""
        lacking = [need for need in needs if need not in cls.offers]
        if lacking:
            check.add(where, f"{name} needs {lacking[0]}, which a {cls.name} task lacks. Remove it.")

    def read_metric(self, check: Checker, asked: Any, where: str) -> Metric:
        """The metric that a user has `asked` for, or the usual one: for None, after a mistake, or with no choice."""
        return as_metric(self.usual_metric)

    def check_metric(self, check: Checker, metric: Metric, where: str) -> None:  # noqa: B027
        """Refuse a metric that cannot score this data. Call `reconcile` first."""

    @classmethod
    def implied(cls, asked: dict[str, Any]) -> dict[str, Any]:
        """Defaults that follow from the settings which a preset or a user has `asked` for."""
        return {}

    def resolve(self, settings: Settings, metric: Metric) -> Settings:
        """The settings, with this kind's `auto` values replaced by what they stand for."""
        return settings

    def plugins(self, check: Checker, settings: Settings, where: str) -> dict[str, Named]:
        """The functions that training takes from the settings, by their role."""
        return {}

    def reconcile(self, check: Checker, configs: list[Settings], has_agents: bool, where: str) -> None:  # noqa: B027
        """Take from a study's configs whatever must hold for all of its scores."""

    # Planning the jobs.

    @abstractmethod
    def preparation(self, data_dir: str | None, set_aside: str | None) -> Preparation:
        """`data_dir` may hold local copies of data sets. `set_aside` says which part of a sweep the split is for."""

    @property
    def testing(self) -> dict[str, Any]:
        """The settings that selecting and testing an ensemble depend on, and evolution does not."""
        return {}

    @property
    def team_budget(self) -> float:
        """About how many ensembles an algorithm can afford to score."""
        return math.inf

    # Estimating what they cost.

    @property
    def training_size(self) -> Size:
        """The size without the validation and test rows."""
        return self.size

    @abstractmethod
    def judging_seconds(self, settings: Settings, teams: float) -> float:
        """The time to evaluate one member in one generation: alone, and in that many ensembles."""

    def steps_per_member(self, settings: Settings, teams: float) -> float:
        """The environment steps that the same evaluation takes."""
        return 0.0

    def generations_in_budget(self, settings: Settings, teams: float) -> float:
        """How many generations a budget of steps allows."""
        return math.inf

    def baseline_seconds(self, learning: float) -> float:
        """The time of a baseline whose training on rows would take `learning` seconds."""
        return learning

    @abstractmethod
    def ensemble_cost(self, members: int, teams: float, metric: Metric) -> Cost:
        """The cost of an algorithm that would like to score that many ensembles, and of testing its choice."""

    # Drawing its results.

    @classmethod
    def remark(cls, history: Any) -> str:
        """What a user should know about a run with these columns of history, if anything."""
        return ""

    @classmethod
    def training_figure(cls, source: Any) -> tuple[dict[str, str], str]:
        """The columns of the history to draw, each with its label, and the caption."""
        caption = "Each heuristic has its own scale, which may move during a run. So compare shapes and not heights."
        return {"best_fitness": "best fitness", "mean_fitness": "mean fitness"}, caption


def task_kind(name: str) -> type[TaskKind]:
    """The class of `classification`, `regression` or `control`."""
    return find(TASKS[name])
