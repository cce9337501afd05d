"""Moved."""

from evoensemble.tasks.tables.kinds import Regression

__all__ = ["Regression"]
