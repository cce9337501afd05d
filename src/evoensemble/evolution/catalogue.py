"""What `fitness` may name. Light, so that settings can be checked without loading any of it."""

HEURISTICS = {
    name: f"evoensemble.evolution.heuristics.{name}:{name}"
    for name in ("control", "ensemble", "warmup", "boosted", "marginal")
}
TEAM_METHODS = ("island", "team", "oet1", "oet2")
NEED_LABELS = frozenset({"boosted"})
"""Heuristics that cannot run on a control task."""
