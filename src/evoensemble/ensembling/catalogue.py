"""What `ensembling` may name."""

ALGORITHMS = {
    name: f"evoensemble.ensembling.algorithms.{name}:{name}"
    for name in (
        "random",
        "greedy1",
        "greedy2",
        "dbrr",
        "brute_force",
        "even",
        "caruana",
        "stacking",
        "best",
        "uniform",
    )
}
EVOLVED_TEAM = "evoensemble.ensembling.algorithms.evolved_team:evolved_team"
NEED_LABELS = frozenset({"stacking"})
WITHOUT_SIZES = frozenset({"even", "stacking", "best", "uniform"})
