"""Moved."""

from evoensemble.tasks.tables.training import TableTask as RegressionTask

__all__ = ["RegressionTask"]
