"""How a study's results are shown. These settings rerun only its tables and figures."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

from annotated_types import Ge, Gt, Le

from evoensemble.metrics.base import Metric
from evoensemble.metrics.custom import WrongTaskError, resolve_metric
from evoensemble.storage.records import Content
from evoensemble.tasks.base import TaskKind
from evoensemble.utils.checking import Checker


@dataclass(frozen=True, kw_only=True)
class Published:
    """Figures from a paper, in the metric's own units, to stand beside the study's. Nothing is tested against them."""

    data: str
    """The data set's label."""
    method: str
    """A heuristic, an agent set or `baseline`."""
    config: str = "default"
    """The config, which is `default` for agents and baselines."""
    scores: dict[str, float] = field(default_factory=dict)
    """A test score for each algorithm or baseline. An agent set also takes `best_on_test` and `average`."""
    agents: dict[str, dict[Literal["validation", "test", "weight"], float]] = field(default_factory=dict)
    """For each agent by name, its `validation` score, `test` score and mean `weight`."""


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """A study's `show`."""

    methods: list[str] | None = None
    """The heuristics, agent sets and baselines to show, in this order. By default, all of them."""
    algorithms: list[str] | None = None
    """The ensembling algorithms to show, in this order. By default, all of them."""
    names: dict[str, str] = field(default_factory=dict)
    """Display names for data sets, configs, methods, baselines and algorithms."""
    reference: str | None = None
    """The method or baseline that the others are compared with. By default `control`, or else the first."""
    reference_algorithm: str | None = None
    """The algorithm that the others are compared with, and that figures of one ensemble draw.

    By default `greedy2` for networks and `even` for agents, where the study has them.
    """
    margin: Annotated[float, Gt(0)] | None = None
    """The largest difference that counts as equivalent. By default 0.01, or 1% of a loss or a reward."""
    metrics: list[str | dict[str, Any]] = field(default_factory=list)
    """Further metrics for the table of scores, from the stored test predictions. Each shows where it fits the task."""
    decimals: Annotated[int, Ge(0), Le(10)] | None = None
    """Decimal places of a score. By default 3, or 1 for a reward, or four digits in a target's units."""
    style: str | None = None
    """A matplotlib style: a name such as `ggplot`, or the path of an `.mplstyle` file."""
    width: Annotated[float, Ge(3.3), Le(20)] | None = None
    """Every figure's width in inches, such as 3.3 for one column of a two-column paper. By default 4.5 or 7."""
    vector: Literal["pdf", "svg"] = "pdf"
    """The format in which each figure is saved beside its PNG."""
    published: list[Published] = field(default_factory=list)
    """Published figures, which the tables show in a column of their own."""

    @classmethod
    def from_content(cls, content: Content) -> Self:
        """From a job's settings."""
        return replace(cls(**content), published=[Published(**entry) for entry in content["published"]])

    def metrics_for(self, task: str) -> list[Metric]:
        """Those of `metrics` that are for this kind of task."""
        found = []
        for entry in self.metrics:
            with suppress(WrongTaskError):
                found.append(resolve_metric(entry, task))
        return found

    def check_metrics(self, check: Checker, tasks: Sequence[TaskKind], where: str) -> None:
        """Each of `metrics` must be able to score at least one of the study's data sets."""
        for entry in self.metrics:
            mistakes = []
            for task in tasks:
                attempt = Checker()
                with attempt.catching(where):
                    task.check_metric(attempt, resolve_metric(entry, task.name), where)
                mistakes.append(attempt.mistakes)
            if all(mistakes):
                check.mistakes += mistakes[0]

    def problems(self) -> list[str]:
        """The mistakes that no single field shows."""
        problems = []
        if self.methods is not None and self.reference not in (None, *self.methods):
            problems.append(f"reference: {self.reference!r} is not shown. Add it to `methods`.")
        if self.algorithms is not None and self.reference_algorithm not in (None, *self.algorithms):
            problems.append(f"reference_algorithm: {self.reference_algorithm!r} is not shown. Add it to `algorithms`.")
        for setting, shown in {"methods": self.methods, "algorithms": self.algorithms}.items():
            if shown == []:
                problems.append(f"{setting}: name at least one, or leave the setting out.")
        return problems
