"""One model from prepared rows, by the same steps that a trial of the workflow takes."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from rich.console import Console
from rich.progress import Progress as Bar

from evoensemble.config.recipes import Recipe
from evoensemble.data.class_weights import with_class_weights
from evoensemble.data.rows import Rows
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.combining import Team
from evoensemble.ensemble.pool import selection_rows
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.members.base import Members
from evoensemble.search.base import Progress
from evoensemble.search.loop import evolve
from evoensemble.tasks.base import task_kind_of
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import Plugin, find


class Trained(NamedTuple):
    team: Team
    selection: TableSelection
    rows: Rows
    """The training and validation rows, with any mapping as `class_weight` in their weights."""
    history: dict[str, list[float]]
    unseen: Rows | None
    """The rows of `selection`, unless the members' outputs there come from learning those very rows."""

    @property
    def members(self) -> Members:
        return self.team.final

    @property
    def combiner(self) -> Combiner:
        return self.team.combiner


def train(
    recipe: Recipe,
    rows: Rows,
    validation: Rows,
    metric: str,
    seed: int,
    threads: int = 1,
    progress: Progress | None = None,
    start: Members | None = None,
    deadline: float = math.inf,
) -> Trained:
    (method,) = recipe.methods
    (algorithm,), settings = method.algorithms, recipe.settings_of(method)
    rows, validation = (with_class_weights(part, recipe.settings.class_weight) for part in (rows, validation))
    task = find(task_kind_of(metric).stages["evolve"])(rows, settings, seed, threads).before(
        find(method.search), validation
    )
    search = find(method.search)(task, settings, seed, start)
    search.deadline = deadline
    evolved = evolve(search, settings, Plugin(method.path, method.options), progress=progress)
    if search.is_late:
        algorithm, done = replace(algorithm, refit=False), len(evolved.history["generation"])
        warnings.warn(f"Stopped at the deadline, in generation {done}, with the best team so far.", stacklevel=2)
    choosing = selection_rows(rows, validation, evolved.held_out)
    selection = algorithm.view(evolved.members, choosing, metric, seed)
    ensemble, known = algorithm.choose(selection), rows.join(validation)
    if ensemble.combiner is None:
        raise UserError(f"ensembling: {algorithm.label} averages many teams, and gives none to keep. Choose another.")
    team = Team.of(algorithm, ensemble, evolved.members, known, seed, threads)
    return Trained(team, selection, known, evolved.history, None if choosing is rows else choosing)


@contextmanager
def progress_bar(description: str, shown: bool = True) -> Iterator[Progress]:
    with Bar(console=Console(stderr=True), disable=not shown) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
