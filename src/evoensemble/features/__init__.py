"""Evolved features: formulas and keys over the user's columns, bred for what a model still gets wrong."""
