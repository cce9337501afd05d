"""The import path of every built-in task, metric, search, heuristic and so on, by name. A new one needs a line here.

No digest covers this file, so a new line reruns nothing. The planner adds the modules that a job is given from it.
"""

TASKS = {
    "classification": "evoensemble.tasks.tables.kinds:Classification",
    "regression": "evoensemble.tasks.tables.kinds:Regression",
    "control": "evoensemble.tasks.control.kind:Control",
}
_TABLE_STAGES = {
    "prepare": "evoensemble.pipeline.tables.prepare:run",
    "evolve": "evoensemble.tasks.tables.training:TableEvaluator",
    "fit": "evoensemble.pipeline.tables.learners:agents",
    "ensemble": "evoensemble.pipeline.tables.ensemble:outcome",
    "survey": "evoensemble.pipeline.tables.survey:survey",
    "baseline": "evoensemble.pipeline.tables.learners:baseline",
}
STAGES = {
    "classification": _TABLE_STAGES,
    "regression": _TABLE_STAGES | {"survey": "evoensemble.pipeline.tables.survey:regression_survey"},
    "control": {
        "prepare": "evoensemble.pipeline.control.prepare:run",
        "evolve": "evoensemble.tasks.control.training:ControlEvaluator",
        "ensemble": "evoensemble.pipeline.control.outcomes:outcome",
        "survey": "evoensemble.pipeline.control.outcomes:survey",
        "baseline": "evoensemble.pipeline.control.outcomes:baseline",
    },
}
"""By task and rule, the code that does that task's part. A job is given its own, and so depends on no other's."""
POLICY = "evoensemble.models.policy:Policy"
"""By name, or every study's figures would count the networks' kernels as their code, and rerun with them."""
METRICS = {
    "accuracy": "evoensemble.metrics.built_in:accuracy",
    "balanced_accuracy": "evoensemble.metrics.built_in:balanced_accuracy",
    "f1_macro": "evoensemble.metrics.built_in:f1_macro",
    "matthews_corrcoef": "evoensemble.metrics.built_in:matthews_corrcoef",
    "roc_auc": "evoensemble.metrics.built_in:roc_auc",
    "log_loss": "evoensemble.metrics.built_in:log_loss",
    "rmse": "evoensemble.metrics.built_in:rmse",
    "mae": "evoensemble.metrics.built_in:mae",
    "r2": "evoensemble.metrics.built_in:r2",
    "reward": "evoensemble.metrics.built_in:reward",
}
MEMBERS = {
    "neat": "evoensemble.members.neat.members:NeatMembers",
    "layers": "evoensemble.members.mlp.members:LayerMembers",
    "folded": "evoensemble.members.mlp.folded:FoldedMembers",
    "mixed": "evoensemble.members.families.members:MixedMembers",
    "predictions": "evoensemble.members.sklearn.members:Predictions",
}
FAMILIES = {
    "boosting": "evoensemble.members.families.boosting:Boosting",
    "layers": "evoensemble.members.families.mlp:Layered",
    "linear": "evoensemble.members.families.linear:Linear",
    "kernel": "evoensemble.members.families.kernel_ridge:KernelRidge",
    "forest": "evoensemble.members.families.forest:Forest",
}
"""The families of members that the search `mixed` may use."""
SEARCHES = {
    "neat": "evoensemble.search.neat.search:NeatSearch",
    "layers": "evoensemble.search.mlp:LayerSearch",
    "growing_team": "evoensemble.search.growing.search:GrowingTeam",
    "mixed": "evoensemble.search.mixed.search:MixedSearch",
    "cma": "evoensemble.search.cma.search:StrategySearch",
    "specialists": "evoensemble.search.cma.specialists:SpecialistSearch",
    "map_elites": "evoensemble.search.map_elites:MapElitesSearch",
}
ADAPT_USER_SEARCH = "evoensemble.search.user_search:adapt"
TEAM_METHODS = {
    name: f"evoensemble.search.team_evolution:{name.title()}" for name in ("island", "team", "oet1", "oet2")
}
"""Team evolution. These searches evaluate members in their own way, so users name them under `fitness`."""
HEURISTICS = {
    name: f"evoensemble.search.fitness.{name}:{name}"
    for name in (
        "control",
        "ensemble",
        "warmup",
        "boosted",
        "marginal",
        "complement",
        "residual",
        "excess",
        "negative_correlation",
        "novelty",
        "nsga2",
        "random",
    )
}
ALGORITHMS = {
    name: f"evoensemble.ensemble.algorithms.{name}:{name}"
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
        "evolved_team",
        "cma",
        "qdo",
        "knora",
        "gate",
        "trial",
    )
}
COMBINERS = {
    "vote": "evoensemble.ensemble.combiners.vote:Combiner",
    "calibrated": "evoensemble.ensemble.combiners.calibrated:Calibrated",
    "stack": "evoensemble.ensemble.combiners.stack:Stack",
    "gate": "evoensemble.ensemble.combiners.gate:Gate",
    "knora": "evoensemble.ensemble.combiners.knora:Knora",
    "trial": "evoensemble.ensemble.combiners.trial:Trial",
}
