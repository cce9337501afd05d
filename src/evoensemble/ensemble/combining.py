"""An ensembling algorithm as the user has configured it."""

from dataclasses import dataclass, field, replace
from typing import Any

from evoensemble.data.rows import Rows
from evoensemble.ensemble.choosing import SelectedEnsemble, choose
from evoensemble.ensemble.combiners.vote import Ballots
from evoensemble.ensemble.selection import Selection
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.members.base import Members, outputs_on
from evoensemble.metrics.base import Metric
from evoensemble.utils.plugins import Plugin


@dataclass(frozen=True)
class Algorithm:
    """An entry of the setting `ensembling`. The workflow, the estimators and the command line all run one of these.

    Attributes
    ----------
    label : str
        Its name in paths and tables.
    path : str
        The import path of its function.
    options : dict
        That function's keyword arguments.
    size : int or float, optional
        A count, or a fraction of the pool. By default, the size with the best selection score.
    votes : {"auto", "hard", "probabilities"}, default="auto"
        What each member votes with.
    refit : bool, default=True
        Whether the chosen members are then trained on all rows, if they can be.
    calibrate : bool, default=False
        Whether a plain vote's probabilities are calibrated on the selection rows.
    """

    label: str
    path: str
    options: dict[str, Any] = field(default_factory=dict)
    size: float | None = None
    votes: Ballots = "auto"
    refit: bool = True
    calibrate: bool = False

    def view(self, members: Members, rows: Rows, metric: Metric | str, seed: int) -> TableSelection:
        """A pool on a table's selection `rows`, as this algorithm sees it."""
        return TableSelection(
            members=members,
            outputs=outputs_on(members, rows),
            labels=rows.labels,
            metric=metric,
            ballots=self.votes,
            seed=seed,
            row_weights=rows.weights,
            features=rows.features,
            splitter=rows.splitter,
        )

    def choose(self, selection: Selection) -> SelectedEnsemble:
        """Run the algorithm, settle on a size, and calibrate if that is asked for."""
        selection = selection.for_choosing()
        ensemble = choose(selection, Plugin(self.path, self.options), self.size)
        if self.calibrate and ensemble.combiner and ensemble.combiner.kind == "vote":
            return replace(ensemble, combiner=selection.calibrated(ensemble.combiner))
        return ensemble
