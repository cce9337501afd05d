"""Scorecards and explanations of a table's models."""
