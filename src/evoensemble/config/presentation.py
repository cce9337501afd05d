"""How a study's results are shown. These settings rerun only its tables and figures."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self

from annotated_types import Ge, Le

from evoensemble.storage.records import Content
from evoensemble.utils.catalogue import MetricName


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
    metrics: list[MetricName] = field(default_factory=list)
    """Further metrics for the table of scores, from the stored test predictions. Each shows where it fits the task."""
    decimals: Annotated[int, Ge(0), Le(10)] | None = None
    """Decimal places of a score. By default 3, or 1 for a reward, or four digits in a target's units."""
    style: str | None = None
    """A matplotlib style: a name such as `ggplot`, or the path of an `.mplstyle` file."""
    vector: Literal["pdf", "svg"] = "pdf"
    """The format in which each figure is saved beside its PNG."""
    published: list[Published] = field(default_factory=list)
    """Published figures, which the tables show in a column of their own."""

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return replace(cls(**content), published=[Published(**entry) for entry in content["published"]])

    def problems(self) -> list[str]:
        pairs = [
            ("reference", self.reference, "methods", self.methods),
            ("reference_algorithm", self.reference_algorithm, "algorithms", self.algorithms),
        ]
        problems = [
            f"{setting}: {chosen!r} is not shown. Add it to `{listing}`."
            for setting, chosen, listing, shown in pairs
            if chosen is not None and shown is not None and chosen not in shown
        ]
        return problems + [
            f"{listing}: name at least one, or leave the setting out." for *_, listing, shown in pairs if shown == []
        ]
