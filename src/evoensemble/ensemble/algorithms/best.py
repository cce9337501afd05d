"""A baseline: no ensemble at all."""

import numpy as np

from evoensemble.ensemble.selection.base import Choice, Selection
from evoensemble.utils.settings import declare


@declare(has_sizes=False)
def best(selection: Selection) -> Choice:
    """The best single member on the selection rows."""
    weights = np.zeros((1, len(selection)))
    weights[0, selection.ranking[0]] = 1
    return Choice(teams=weights)
