"""No ensemble at all."""

import numpy as np

from evoensemble.ensemble.selection import Choice, Selection
from evoensemble.utils.settings import declare


@declare(has_sizes=False)
def best(selection: Selection) -> Choice:
    """The best single member on the selection rows."""
    return Choice(teams=np.eye(len(selection))[selection.ranking[:1]])
