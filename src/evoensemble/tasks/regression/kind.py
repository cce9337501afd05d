"""Regression, as the rest of the package sees it."""

from typing import ClassVar

from evoensemble.core.parts import LABELLED_ROWS
from evoensemble.tasks.tables.kind import TableKind
from evoensemble.tasks.tables.settings import RowSettings


class Regression(TableKind):
    name, offers, reads = "regression", (LABELLED_ROWS,), (RowSettings,)
    stages: ClassVar = TableKind.stages | {"evolve": "evoensemble.tasks.regression.training:RegressionTask"}
    usual_metric, mark = "rmse", "spread"
