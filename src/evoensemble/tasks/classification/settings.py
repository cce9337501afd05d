"""Moved."""

from evoensemble.tasks.tables.settings import weighs_classes

__all__ = ["weighs_classes"]
