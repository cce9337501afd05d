"""No ensemble at all."""

import numpy as np

from evoensemble.core.parts import declare
from evoensemble.ensembling.selection import Choice, Selection


@declare(has_sizes=False)
def best(selection: Selection) -> Choice:
    """The best single member on the selection rows."""
    return Choice(teams=np.eye(len(selection))[selection.ranking[:1]])
