"""Evolve neural networks that work well together, combine any models, and learn which method is better.

Only the names below are public. Each is imported on first use, so that a job loads no more than it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evoensemble.analysis.results import load_results
    from evoensemble.ensemble.selection.base import Choice, Selection
    from evoensemble.estimators.even import EvenClassifier, EvenRegressor
    from evoensemble.estimators.evolved import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor
    from evoensemble.estimators.neat_population import from_neat
    from evoensemble.fit.policy import evolve_policy
    from evoensemble.members.base import Members
    from evoensemble.members.families.base import Family
    from evoensemble.members.neat.dense import networks
    from evoensemble.metrics.losses import Loss
    from evoensemble.models.loading import load
    from evoensemble.search.generation import Generation
    from evoensemble.search.neat.breeder import NeatOperators
    from evoensemble.search.protocol import Search
    from evoensemble.tasks.control.faults import ActuatorFault
    from evoensemble.tasks.control.shaping import Steps

__all__ = [
    "ActuatorFault",
    "Choice",
    "EvenClassifier",
    "EvenRegressor",
    "EvolvedEnsembleClassifier",
    "EvolvedEnsembleRegressor",
    "Family",
    "Generation",
    "Loss",
    "Members",
    "NeatOperators",
    "Search",
    "Selection",
    "Steps",
    "evolve_policy",
    "from_neat",
    "load",
    "load_results",
    "networks",
]
_MODULES = {
    "ActuatorFault": "tasks.control.faults",
    "Choice": "ensemble.selection.base",
    "EvenClassifier": "estimators.even",
    "EvenRegressor": "estimators.even",
    "EvolvedEnsembleClassifier": "estimators.evolved",
    "EvolvedEnsembleRegressor": "estimators.evolved",
    "Family": "members.families.base",
    "Generation": "search.generation",
    "Loss": "metrics.losses",
    "Members": "members.base",
    "NeatOperators": "search.neat.breeder",
    "Search": "search.protocol",
    "Selection": "ensemble.selection.base",
    "Steps": "tasks.control.shaping",
    "evolve_policy": "fit.policy",
    "from_neat": "estimators.neat_population",
    "load": "models.loading",
    "load_results": "analysis.results",
    "networks": "members.neat.dense",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
