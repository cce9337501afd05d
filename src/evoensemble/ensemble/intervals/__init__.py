"""Conformal prediction: intervals and quantiles for a numeric target, and sets of classes."""
