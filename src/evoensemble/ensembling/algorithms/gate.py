"""Weights that depend on the row or the observation."""

from typing import Annotated

from annotated_types import Ge

from evoensemble.core.parts import declare
from evoensemble.ensembling.gate_evolving import evolved_gate
from evoensemble.ensembling.gate_fitting import fitted_gate
from evoensemble.ensembling.selection import Choice, Selection
from evoensemble.ensembling.table_selection import TableSelection


@declare(has_sizes=False)
def gate(selection: Selection, *, members: Annotated[int, Ge(2)] | None = None) -> Choice:
    """Weigh a few `members` (10, or 3 policies) anew for each row or step. It stays a plain vote if that is as good."""
    if isinstance(selection, TableSelection):
        return fitted_gate(selection, members or 10)
    return evolved_gate(selection, members or 3)
