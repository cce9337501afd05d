"""From a pool to one finished ensemble. The workflow, the estimators and the command line all come through here."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, cast, runtime_checkable

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.ensemble.choosing import Ensemble, choose
from evoensemble.ensemble.combiners.vote import Ballots, Combiner
from evoensemble.ensemble.selection import Selection
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.members.base import Members, outputs_on
from evoensemble.members.neat.members import NeatMembers
from evoensemble.members.neat.summing import with_output_scales
from evoensemble.metrics.base import Metric
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.seeds import stream


@runtime_checkable
class Refittable(Protocol):
    def refitted(self, rows: Rows, rng: np.random.Generator, threads: int = 1) -> Members: ...


@dataclass(frozen=True)
class Algorithm:
    """An entry of `ensembling`, resolved."""

    label: str
    path: str
    options: dict[str, Any] = field(default_factory=dict)
    size: float | None = None
    votes: Ballots = "auto"
    refit: bool = True
    calibrate: bool = False

    def view(self, members: Members, rows: Rows, metric: Metric | str, seed: int) -> TableSelection:
        return TableSelection(
            *(members, outputs_on(members, rows), rows.labels, metric),
            ballots=self.votes,
            seed=seed,
            row_weights=rows.weights,
            features=rows.features,
            splitter=rows.splitter,
        )

    def choose(self, selection: Selection) -> Ensemble:
        selection = selection.for_choosing()
        ensemble = choose(selection, Plugin(self.path, self.options), self.size)
        if self.calibrate and ensemble.combiner and ensemble.combiner.kind == "vote":
            return replace(ensemble, combiner=selection.calibrated(ensemble.combiner))
        return ensemble

    def refitted(self, chosen: Members, rows: Rows, seed: int, threads: int = 1) -> Members:
        """Layered networks train on, on all `rows` but the test's. Other members are returned as they are."""
        if self.refit and isinstance(chosen, Refittable):
            return chosen.refitted(rows, stream(seed, "refit"), threads)
        return chosen


class Team(NamedTuple):
    """An ensemble that has one team, without the members that have no say."""

    algorithm: Algorithm
    ensemble: Ensemble
    chosen: Members
    final: Members
    """The `chosen` members after any refit."""
    combiner: Combiner

    @classmethod
    def of(cls, algorithm: Algorithm, ensemble: Ensemble, pool: Members, rows: Rows, seed: int, threads: int) -> "Team":
        assert ensemble.combiner
        chosen, combiner = ensemble.combiner.narrowed(pool)
        if isinstance(chosen, NeatMembers) and chosen.refit and algorithm.refit:
            final = _refitted_together(algorithm, chosen, combiner, rows, seed)
        else:
            final = algorithm.refitted(chosen, rows, seed, threads)
        return cls(algorithm, ensemble, chosen, final, combiner)


def _refitted_together(algorithm: Algorithm, chosen: NeatMembers, combiner: Combiner, rows: Rows, seed: int) -> Members:
    """A growing team's refit trains its members' plain sum, so their weights go into their genes meanwhile."""
    if combiner.kind not in ("vote", "calibrated"):
        return chosen  # a stack or a gate was fitted to the members' outputs as they are
    weighted = replace(chosen, genes=with_output_scales(chosen.genes, chosen.starts, chosen.shape, combiner.weights))
    final = cast(NeatMembers, algorithm.refitted(weighted, rows, seed))
    return replace(final, genes=with_output_scales(final.genes, final.starts, final.shape, 1 / combiner.weights))
