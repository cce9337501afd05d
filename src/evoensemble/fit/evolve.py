"""The second step: evolving a pool of members on the training rows or episodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from evoensemble.data.rows import Rows
from evoensemble.ensemble.pool import Pool
from evoensemble.fit.callbacks import Callbacks
from evoensemble.members.base import Members
from evoensemble.search import loop
from evoensemble.search.base import search_class
from evoensemble.storage.records import Description
from evoensemble.utils.plugins import Plugin, Reference, find
from evoensemble.utils.settings import Settings


@dataclass(frozen=True, kw_only=True)
class EvolutionConfig:
    """All that evolution depends on. Classes are named by import path."""

    evaluator: str
    """The task's class that gives fitness."""
    search: Reference
    heuristic: Plugin
    settings: Settings
    plugins: Mapping[str, Plugin] = field(default_factory=dict)
    """The evaluator's own, such as a control task's reward shaping."""
    has_validation: bool = False
    """Whether there are validation rows to select on. If not, a search may hold out some training rows."""
    start: Members | None = None
    """The first generation, from elsewhere."""
    threads: int = 1


class Evolution(NamedTuple):
    """What the step gives."""

    pool: Pool
    history: dict[str, list[float]]
    """Columns with a value for each generation."""
    snapshots: dict[int, Members]
    is_cut_short: bool
    """Whether the deadline has passed."""


def evolve(
    description: Description, train: Rows | None, config: EvolutionConfig, seed: int, callbacks: Callbacks
) -> Evolution:
    """Run the search that `config` names. It is given no validation or test rows.

    Parameters
    ----------
    description : dict
        Of the prepared data, or of the environment.
    train : Rows or None
        A control task has none: its `description` is all that it needs.
    config : EvolutionConfig
    seed : int
    callbacks : Callbacks
    """
    search_type = search_class(config.search)
    evaluator = find(config.evaluator).for_search(
        search_type,
        description=description,
        train=train,
        settings=config.settings,
        has_validation=config.has_validation,
        seed=seed,
        threads=config.threads,
        **config.plugins,
    )
    search = search_type(evaluator, config.settings, seed, config.start)
    search.deadline = callbacks.deadline
    evolved = loop.evolve(search, config.settings, config.heuristic, callbacks.checkpoint, callbacks.progress)
    # The later steps weigh classes as evolution did, without depending on its settings.
    class_weight = getattr(config.settings, "class_weight", None)
    if class_weight == "balanced" or isinstance(class_weight, dict):
        description = description | {"class_weight": class_weight}
    pool = Pool(evolved.members, description, evolved.held_out)
    return Evolution(pool, evolved.history, evolved.snapshots, is_cut_short=search.is_late)
