"""One model from prepared rows, by the same steps that a trial of the workflow takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rich.console import Console
from rich.progress import Progress as Bar

from evoensemble.core.errors import UserError
from evoensemble.core.members import Members
from evoensemble.core.plugins import Plugin, find
from evoensemble.core.search import Progress
from evoensemble.core.tasks import kind_of
from evoensemble.data.rows import Rows
from evoensemble.ensembling.pool import selection_rows
from evoensemble.ensembling.voting import Combiner
from evoensemble.search.run import evolve
from evoensemble.settings.recipes import Recipe


class Trained(NamedTuple):
    members: Members
    combiner: Combiner
    history: dict[str, list[float]]


def train(
    recipe: Recipe,
    rows: Rows,
    validation: Rows,
    metric: str,
    seed: int,
    threads: int = 1,
    progress: Progress | None = None,
    start: Members | None = None,
) -> Trained:
    (method,) = recipe.methods
    (algorithm,), settings = method.algorithms, recipe.settings_of(method)
    task = find(kind_of(metric).stages["evolve"])(rows, settings, seed, threads)
    search = find(method.search)(task, settings, seed, start)
    evolved = evolve(search, settings, Plugin(method.path, method.options), progress=progress)
    ensemble = algorithm.choose(
        algorithm.view(evolved.members, selection_rows(rows, validation, evolved.held_out), metric, seed)
    )
    if ensemble.combiner is None:
        raise UserError(f"ensembling: {algorithm.label} averages many teams, and gives none to keep. Choose another.")
    chosen, combiner = ensemble.combiner.narrowed(evolved.members)
    return Trained(algorithm.refitted(chosen, rows.join(validation), seed, threads), combiner, evolved.history)


@contextmanager
def progress_bar(description: str, shown: bool = True) -> Iterator[Progress]:
    with Bar(console=Console(stderr=True), disable=not shown) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
