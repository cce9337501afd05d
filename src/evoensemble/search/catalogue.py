"""What `fitness` may name. Light, so that settings can be checked without loading any of it."""

HEURISTICS = {
    name: f"evoensemble.search.fitness.{name}:{name}"
    for name in ("control", "ensemble", "warmup", "boosted", "marginal", "complement")
}
TEAM_METHODS = {name: f"evoensemble.search.teams:{name}" for name in ("island", "team", "oet1", "oet2")}
ENGINES = {
    "neat": "evoensemble.search.neat.search:evolve",
    "layers": "evoensemble.search.layers:evolve_layers",
    "teams": "evoensemble.search.teams:evolve_teams",
}
"""Each takes a task, the settings, the method and a seed, and returns `Evolved`."""
NEED_LABELS = frozenset({"boosted"})
"""Heuristics that cannot run on a control task."""
