"""Moved."""

from evoensemble.tasks.tables.kinds import Classification

__all__ = ["Classification"]
