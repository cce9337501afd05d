"""What `fitness` may name. Light, so that settings can be checked without loading any of it."""

HEURISTICS = {
    name: f"evoensemble.evolution.heuristics.{name}:{name}"
    for name in ("control", "ensemble", "warmup", "boosted", "marginal", "complement")
}
TEAM_METHODS = {name: f"evoensemble.evolution.team_search:{name}" for name in ("island", "team", "oet1", "oet2")}
ENGINES = {
    "neat": "evoensemble.evolution.neat_search:evolve",
    "layers": "evoensemble.layers.search:evolve_layers",
    "teams": "evoensemble.evolution.team_search:evolve_teams",
}
"""Each takes a task, the settings, the method and a seed, and returns `Evolved`."""
NEED_LABELS = frozenset({"boosted"})
"""Heuristics that cannot run on a control task."""
