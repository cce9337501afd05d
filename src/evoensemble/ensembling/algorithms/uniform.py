"""The plain vote."""

import numpy as np

from evoensemble.ensembling.selection import Choice, Selection


def uniform(selection: Selection) -> Choice:
    """All members, equally."""
    return Choice(teams=np.ones((1, len(selection))))
