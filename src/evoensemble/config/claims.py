"""Claims that a study states before it runs, and the rule by which each is judged."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from annotated_types import Gt

from evoensemble.storage.records import Content

Verdict = Literal["holds", "does not hold", "inconclusive"]


@dataclass(frozen=True, kw_only=True)
class Side:
    """One way of making a model: a row of a study's main table."""

    method: str
    """A heuristic, an agent set or `baseline`."""
    algorithm: str
    """An ensembling algorithm's label, `evolved_team`, or the baseline's name."""
    config: str = "default"
    """The config, which is `default` for agents and baselines."""


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement about two rows of the main table, judged by the confidence interval of their paired difference."""

    text: str
    """The claim in words."""
    first: Side
    """What the claim is about."""
    second: Side
    """What that is compared with."""
    expect: Literal["better", "equal", "no_better"] = "better"
    """What `first` is claimed to be, against `second`."""
    margin: Annotated[float, Gt(0)] | None = None
    """The largest difference that does not matter, in the metric's units. `equal` and `no_better` need one."""
    data: list[str] | None = None
    """The data sets on which it is judged. By default, each of the study's."""
    score: Literal["test_score", "trained_score"] = "test_score"
    """What is compared. With `test_vary`, `trained_score` is the test score in the environments of training."""

    @classmethod
    def from_content(cls, content: Content) -> Self:
        """From a job's settings."""
        return replace(cls(**content), first=Side(**content["first"]), second=Side(**content["second"]))

    def problems(self) -> list[str]:
        """The mistakes that no single field shows."""
        problems = []
        if self.expect != "better" and self.margin is None:
            problems.append(f"margin: `expect: {self.expect}` needs the largest difference that does not matter.")
        if self.first == self.second:
            problems.append("second: it is the same as `first`. Name what `first` is compared with.")
        return problems

    def verdict(self, low: float, high: float) -> Verdict:
        """Judge by the confidence interval of the advantage of `first` over `second`.

        A claim holds if the whole interval agrees with it, and fails if none of it does, the margin allowed for.
        """
        if math.isnan(low):
            return "inconclusive"
        margin = self.margin or 0.0
        if self.expect == "better":
            holds = low > 0
            fails = high <= margin
        elif self.expect == "equal":
            holds = -margin <= low and high <= margin
            fails = low > margin or high < -margin
        else:
            holds = high <= margin
            fails = low > margin
        if holds:
            return "holds"
        return "does not hold" if fails else "inconclusive"
