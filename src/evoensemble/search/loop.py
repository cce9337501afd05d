"""The loop that runs any search, with its history, snapshots, archive and checkpoints."""

import math
from dataclasses import dataclass, field

import numpy as np

from evoensemble.members.base import Members, pack, unpack
from evoensemble.search.base import BaseSearch, Heuristic, Progress
from evoensemble.search.checkpoints import Checkpoint, RunState
from evoensemble.search.evaluator import Budget
from evoensemble.search.generation import Fitness
from evoensemble.search.settings import ArchiveSettings, RunSettings
from evoensemble.storage.records import Content
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings


@dataclass(frozen=True)
class Evolved:
    """What a run gives."""

    members: Members
    """The search's result, and the archive if there is one."""
    history: dict[str, list[float]]
    """Columns with a value per generation: `generation` (from 1), `best_fitness`, `mean_fitness` and more."""
    snapshots: dict[int, Members] = field(default_factory=dict)
    """The population at a few evenly spaced generations."""
    held_out: np.ndarray | None = None
    """Positions of the training rows that no gradient saw: the selection rows where there are no validation rows."""


def evolve(
    search: BaseSearch,
    settings: Settings,
    heuristic: Plugin,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
) -> Evolved:
    """Run a search until its last generation, the end of its budget of steps, or its deadline.

    Parameters
    ----------
    search : BaseSearch
        A new one. If the `checkpoint` fits, the run carries on from there.
    settings : Settings
    heuristic : Plugin
        Turns each generation's evaluation into fitness.
    checkpoint : Checkpoint, optional
    progress : callable, optional
    """
    planned = search.generations(settings.only(RunSettings))
    settings = settings.replace(generations=planned)
    budget: Budget | None = getattr(search.task, "budget", None)
    history = History(settings, is_open_ended=budget is not None and budget.limit < math.inf)
    fitness = Fitness(heuristic, settings, search.seed)
    search_knows_last = search.plan(planned)

    done = 0
    if checkpoint and (state := checkpoint.load(planned)):
        done = state["generation"]
        history.set_state(state["chronicle"])
        search.set_state(state["search"])
        fitness.set_state(state)
        if budget:
            budget.used = int(history.columns["steps"][-1])

    fitness.last = _expected_last(planned, budget, history)
    while done < fitness.last:
        if done and search.is_late:  # the first generation runs in any case, so that there are members
            break
        done += 1
        members, values, record = run_generation(search, done, fitness)
        if budget:
            record["steps"] = budget.used
        history.add(done, members, values, record)
        fitness.last = _expected_last(planned, budget, history)
        if checkpoint:
            is_due = done == fitness.last or checkpoint.is_due()
            if is_due or done == 1:  # what cannot be stored is refused at once, and not after a long run
                state = RunState(
                    generation=done, search=search.get_state(), chronicle=history.get_state(), **fitness.get_state()
                )
                if is_due:
                    depends_on_length = search_knows_last or fitness.knows_last
                    checkpoint.save(state, horizon=planned if depends_on_length else None)
        if progress:
            progress(done, fitness.last)
    return _finish(search, history)


def run_generation(
    search: BaseSearch, generation: int, heuristic: Heuristic
) -> tuple[Members, np.ndarray, dict[str, float]]:
    """Ask, evaluate and tell. Returns the members, their fitness and the generation's columns of the history."""
    members = search.ask(generation)
    fitness, task_record = search.evaluate(members, generation, heuristic)
    search_record = search.tell(fitness) or {}
    return members, fitness, search_record | task_record


class History:
    """What is kept of the generations so far. Nothing here affects the run.

    A run `is_open_ended` if a budget of steps ends it, so that its last generation is not known beforehand.
    """

    def __init__(self, settings: Settings, is_open_ended: bool = False) -> None:
        run = settings.of(RunSettings)
        archive = settings.of(ArchiveSettings)
        self.is_open_ended = is_open_ended
        self.last = run.generations
        self.champions_per_generation = archive.archive_members
        self.limits = {"snapshots": run.snapshots, "archive": archive.archive}
        self.columns: dict[str, list[float]] = {}
        self.kept: dict[str, dict[int, Members]] = {"latest": {}, "snapshots": {}, "archive": {}}
        """For each purpose, members by their generation."""

    def add(self, generation: int, members: Members, fitness: np.ndarray, record: dict[str, float]) -> None:
        row = {"generation": generation, "best_fitness": fitness.max(), "mean_fitness": fitness.mean()} | record
        earlier_rows = len(self.columns.get("generation", ()))
        for name in row:
            if name not in self.columns:  # a search need not give every column in every generation
                self.columns[name] = [math.nan] * earlier_rows
        for name, column in self.columns.items():
            column.append(float(row.get(name, math.nan)))

        self.kept["latest"] = {generation: members}
        if self.is_open_ended:  # what is kept thins out as the run grows
            self.last = generation
            self._thin()
        if self._wants("snapshots", generation):
            self.kept["snapshots"][generation] = members
        if self._wants("archive", generation):
            fittest = np.argsort(-fitness, kind="stable")[: self.champions_per_generation]
            self.kept["archive"][generation] = members.take(fittest)

    def get_state(self) -> Content:
        kept = {
            purpose: [(generation, pack(members)) for generation, members in populations.items()]
            for purpose, populations in self.kept.items()
        }
        return {"history": self.columns, "kept": kept}

    def set_state(self, state: Content) -> None:
        self.columns = state["history"]
        self.kept = {
            purpose: {generation: unpack(members) for generation, members in populations}
            for purpose, populations in state["kept"].items()
        }
        if self.is_open_ended:
            self.last = len(self.columns["generation"])
        self._thin()

    def _wants(self, purpose: str, generation: int) -> bool:
        """Whether `generation` is one of the evenly spaced ones that are kept for that purpose."""
        limit = self.limits[purpose]
        if limit == 0:
            return False
        if purpose == "snapshots" and generation == 1:
            return True
        # A power of two, so that a run which is lengthened later has kept all that it then needs.
        spacing = 2 ** (self.last // (limit + 1)).bit_length()
        return generation % spacing == 0

    def _thin(self) -> None:
        for purpose in self.limits:
            self.kept[purpose] = {
                generation: members
                for generation, members in self.kept[purpose].items()
                if self._wants(purpose, generation)
            }


def _expected_last(planned: int, budget: Budget | None, history: History) -> int:
    """The last generation, if the rest of the budget goes at the latest one's pace, or the mean pace if faster."""
    if not budget or not history.is_open_ended or not history.columns:
        return planned
    used = history.columns["steps"]
    done = len(used)
    latest = used[-1] - used[-2] if done > 1 else used[-1]
    pace = max(latest, used[-1] / done)
    affordable = int(budget.left // pace) if pace else 0
    return min(planned, done + affordable)


def _finish(search: BaseSearch, history: History) -> Evolved:
    """The pool is the search's result, or else its last generation, with the champions of earlier ones if asked."""
    ((last, latest),) = history.kept["latest"].items()
    result = search.result()
    pool = latest if result is None else result
    if result is None or ArchiveSettings in search.reads:
        for generation, champions in history.kept["archive"].items():
            if generation != last:
                pool = pool.join(champions)

    populations = {}
    if history.limits["snapshots"]:
        populations = history.kept["snapshots"] | {last: latest}
    spared = getattr(search.task, "spared", None)
    held_out = search.held_out if spared is None else spared
    return Evolved(pool, history.columns, search.snapshots(populations), held_out)
