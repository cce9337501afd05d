"""A baseline: the unweighted vote of the whole pool."""

import numpy as np

from evoensemble.ensemble.selection.base import Choice, Selection
from evoensemble.utils.settings import declare


@declare(has_sizes=False)
def uniform(selection: Selection) -> Choice:
    """All members, equally."""
    return Choice(teams=np.ones((1, len(selection))))
