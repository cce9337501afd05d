"""Moved."""

from evoensemble.tasks.tables.kinds import TableKind

__all__ = ["TableKind"]
