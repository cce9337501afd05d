"""Atomic files, the container, format versions and the results folder. Internal."""
