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
    def __init__(self, files: TrialFiles) -> None:
        self._files = files

    @cached_property
    def _pool(self) -> Pool:
        return Pool.load(self._files.agents if self._files.agents.exists() else self._files.pool)

    def _outcome(self, algorithm: str) -> Content:
        path = self._files.outcome(algorithm)
        if path.parent.is_dir() and not path.exists():
            raise UserError(
                f"This trial has no {algorithm!r}. "
                f"{suggest(algorithm, (file.stem for file in path.parent.glob('*.npz')))}"
            )
        return OUTCOME.load(path)

    def _rows(self, part: str) -> Rows:
        try:
            return Rows.load(self._files.split.rows(part))
        except UserError as error:
            raise UserError(
                f"This trial has no {part!r} rows. A table has train, validation and test; a control task has none. "
                f"({error})"
            ) from None

    def pool(self, part: str = "test") -> pd.DataFrame:
        """By row number, each member's probabilities in columns (member, class), or its number in a column."""
        rows, members = self._rows(part), self._pool.members
        values = rows.target.in_units(probabilities(outputs_on(members, rows), members.vote))
        levels = {"member": getattr(members, "names", range(len(members)))} | rows.target.levels
        columns = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
        columns = columns if columns.nlevels > 1 else columns.get_level_values(0)
        return pd.DataFrame(values.reshape(len(columns), -1).T, pd.Index(rows.numbers, name="row"), columns)

    def predictions(self, algorithm: str) -> pd.DataFrame:
        """The `label` and the `prediction` of each test row, indexed by row number."""
        rows, outcome = self._rows("test"), self._outcome(algorithm)
        if "predictions" not in outcome:
            raise UserError(f"{algorithm} averages many teams, so it has no predictions. Choose another algorithm.")
        return pd.DataFrame(
            {"label": rows.target.decode(rows.labels), "prediction": rows.target.decode(outcome["predictions"])},
            pd.Index(rows.numbers, name="row"),
        )

    def model(self, algorithm: str) -> Any:
        """The chosen networks, as `load` would return them. They have a `save` method."""
        outcome = self._outcome(algorithm)
        if "combiner" not in outcome or self._pool.members.kind == "predictions":
            raise UserError(
                f"{algorithm} gives no one team of networks here. Of agents, only predictions are kept: use "
                "EvenClassifier or EvenRegressor."
            )
        members, combiner = Combiner.from_content(outcome["combiner"]).narrowed(self._pool.members)
        members = unpack(outcome["refitted"]) if "refitted" in outcome else members
        return assemble(members, combiner, self._pool.description | outcome.get("model", {}))
