"""EVEN's learning agents, and the baselines. Internal."""
