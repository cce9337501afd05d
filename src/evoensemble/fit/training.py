"""The steps that follow `prepare`, run one after another for one model."""

import warnings
from dataclasses import dataclass, replace

from evoensemble.config.recipes import Recipe
from evoensemble.data.rows import Splits
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.evolve import EvolutionConfig, evolve
from evoensemble.fit.finalize import Finalized, finalize
from evoensemble.fit.select import Selected, select
from evoensemble.members.base import Members
from evoensemble.metrics.base import Metric, as_metric
from evoensemble.utils.catalogue import STAGES
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import Plugin


@dataclass(frozen=True, kw_only=True)
class FitConfig:
    """What a user asks of one fit."""

    recipe: Recipe
    """With one heuristic and one algorithm."""
    metric: Metric
    validation: float = 0.0
    """The fraction of the rows that is kept from evolution, to select on."""
    threshold: float | str | None = None
    pos_label: object = None
    """The positive one of two classes, in place of the usual choice."""
    start: Members | None = None
    """The first generation, from elsewhere."""
    threads: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "metric", as_metric(self.metric))  # a built-in one may be given by its name


@dataclass(frozen=True)
class Trained:
    splits: Splits
    history: dict[str, list[float]]
    selected: Selected
    finalized: Finalized


def train(splits: Splits, config: FitConfig, seed: int, callbacks: Callbacks | None = None) -> Trained:
    """Evolve, select and finalize: the steps of a study's rules `evolve` and `ensemble`."""
    (method,) = config.recipe.methods
    (algorithm,) = method.algorithms
    evolution_config = EvolutionConfig(
        evaluator=STAGES[splits.train.target.task]["evolve"],
        search=method.search,
        heuristic=Plugin(method.path, method.options),
        settings=config.recipe.settings_of(method),
        has_validation=len(splits.validation) > 0,
        start=config.start,
        threads=config.threads,
    )
    evolution = evolve(splits.description, splits.train, evolution_config, seed, callbacks or Callbacks())
    if evolution.is_cut_short:
        algorithm = replace(algorithm, refit=False)
        generations = len(evolution.history["generation"])
        warnings.warn(
            f"Stopped at the deadline, in generation {generations}, with the best ensemble so far.", stacklevel=2
        )
    selected = select(evolution.pool, splits, algorithm, config.metric, seed)
    if selected.ensemble.combiner is None:
        raise UserError(
            f"ensembling: {algorithm.label} averages many ensembles, and gives none to keep. Choose another."
        )
    return Trained(splits, evolution.history, selected, finalize(selected, splits, seed, config.threads))
