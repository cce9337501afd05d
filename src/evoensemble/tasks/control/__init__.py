"""Gymnasium tasks and rollouts. Internal."""
