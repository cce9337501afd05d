"""Greedy 2 of Horn et al.: the best members, each scored alone."""

from evoensemble.ensemble.selection.base import Choice, Selection


def greedy2(selection: Selection) -> Choice:
    """Add members in the order of their own scores."""
    return Choice(order=selection.ranking)
