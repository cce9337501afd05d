"""What `agents` and `baselines` may name."""

AGENT_SETS = {
    name: f"evoensemble.members.agents.sets:{name}"
    for name in ("heterogeneous", "random_trees", "partitioned_trees", "partitioned_oner")
}
BASELINES = {
    name: f"evoensemble.members.agents.baselines:{name}"
    for name in (
        "majority",
        "logistic_regression",
        "random_forest",
        "gradient_boosting",
        "bagging",
        "boosting",
        "dvote",
    )
}
RANDOM_POLICY = "random_policy"
"""The one baseline of a control task."""
