"""One finished trial, opened from its files."""

from functools import cached_property
from typing import Any

import pandas as pd

from evoensemble.data.rows import Rows
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.pool import Pool
from evoensemble.members.base import outputs_on, unpack
from evoensemble.metrics.votes import probabilities
from evoensemble.models.loading import assemble
from evoensemble.storage.formats import OUTCOME
from evoensemble.storage.layout import TrialFiles
from evoensemble.storage.records import Content
from evoensemble.utils.errors import UserError, suggest


class Trial:
    """One pool of members under one seed, and the ensembles that were selected from it. `Results.trial` gives one."""

    def __init__(self, files: TrialFiles) -> None:
        self._files = files

    def pool(self, part: str = "test") -> pd.DataFrame:
        """Each member's own predictions.

        Parameters
        ----------
        part : {"train", "validation", "test"}

        Returns
        -------
        DataFrame
            Indexed by row number. For classes it holds probabilities, in columns (member, class). For a numeric target
            it has a column for each member.
        """
        rows = self._rows(part)
        members = self._pool.members
        predictions = rows.target.in_units(probabilities(outputs_on(members, rows), members.vote))
        levels = {"member": getattr(members, "names", range(len(members)))} | rows.target.levels
        columns: pd.Index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
        if columns.nlevels == 1:
            columns = columns.get_level_values(0)
        return pd.DataFrame(predictions.reshape(len(columns), -1).T, index=_row_index(rows), columns=columns)

    def predictions(self, algorithm: str) -> pd.DataFrame:
        """The `label` of each test row and the `prediction` of one algorithm's ensemble, indexed by row number."""
        rows = self._rows("test")
        outcome = self._outcome(algorithm)
        if "predictions" not in outcome:
            raise UserError(f"{algorithm} averages many ensembles, so it has no predictions. Choose another algorithm.")
        columns = {"label": rows.target.decode(rows.labels), "prediction": rows.target.decode(outcome["predictions"])}
        return pd.DataFrame(columns, index=_row_index(rows))

    def model(self, algorithm: str) -> Any:
        """The ensemble that one algorithm chose, as `load` would return it. It has a `save` method."""
        outcome = self._outcome(algorithm)
        pool = self._pool
        if "combiner" not in outcome or pool.members.kind == "predictions":
            raise UserError(
                f"{algorithm} gives no single ensemble of evolved members here. Of agents, only predictions are kept: "
                "use EvenClassifier or EvenRegressor."
            )
        members, combiner = Combiner.from_content(outcome["combiner"]).narrowed(pool.members)
        if "refitted" in outcome:
            members = unpack(outcome["refitted"])
        return assemble(members, combiner, pool.description | outcome.get("model", {}))

    @cached_property
    def _pool(self) -> Pool:
        return Pool.load(self._files.agents if self._files.agents.exists() else self._files.pool)

    def _outcome(self, algorithm: str) -> Content:
        path = self._files.outcome(algorithm)
        if path.parent.is_dir() and not path.exists():
            algorithms = [file.stem for file in path.parent.glob("*.npz")]
            raise UserError(f"This trial has no {algorithm!r}. {suggest(algorithm, algorithms)}")
        return OUTCOME.load(path)

    def _rows(self, part: str) -> Rows:
        try:
            return Rows.load(self._files.split.rows(part))
        except UserError as error:
            raise UserError(
                f"This trial has no {part!r} rows. A table has train, validation and test; a control task has none. "
                f"({error})"
            ) from None


def _row_index(rows: Rows) -> pd.Index:
    return pd.Index(rows.row_ids, name="row")
