"""Prediction intervals for a numeric target: conformal prediction, scaled by a model of the noise."""
