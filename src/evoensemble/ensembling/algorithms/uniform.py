"""The plain vote."""

import numpy as np

from evoensemble.core.parts import declare
from evoensemble.ensembling.selection import Choice, Selection


@declare(has_sizes=False)
def uniform(selection: Selection) -> Choice:
    """All members, equally."""
    return Choice(teams=np.ones((1, len(selection))))
