"""Rough estimates of a job's seconds and megabytes, for a slow core. A retry makes up for one that is too low."""

from pathlib import Path
from typing import NamedTuple

from evoensemble.data.catalogue import BUILT_IN
from evoensemble.data.sources import TableSource
from evoensemble.search.settings import EvolutionSettings
from evoensemble.settings.studies import Experiment
from evoensemble.tasks.control.source import GymSource

START_SECONDS, START_MEGABYTES = 2.0, 700.0
GYMNASIUM_STEP, COMPILED_STEP, COMPILED_MEMBER, EPISODE_STEPS = 1e-4, 4e-7, 3e-7, 300
GRADIENT_RATE = 2e10
"""Multiply-adds in a second."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Size(NamedTuple):
    rows: float
    features: float
    classes: float


def _cost(seconds: float, memory: float = 0) -> Cost:
    return Cost(START_SECONDS + seconds, START_MEGABYTES + memory / 1e6)


class Estimates:
    def __init__(self, experiment: Experiment) -> None:
        source, self.metric = experiment.source, experiment.metric
        self.gym = source if isinstance(source, GymSource) else None
        self.size = Size(*BUILT_IN[source][:3]) if isinstance(source, str) else Size(0, 0, 0)
        if isinstance(source, TableSource):  # the file is not parsed yet, so assume a usual shape
            packing = 1 if Path(source.path).suffix.lower() in (".csv", ".tsv", ".txt", ".data", ".arff") else 4
            self.size = Size(packing * Path(source.path).stat().st_size / (6 * 30), 30, 5)
        self.cells = self.size.rows * self.size.features

    def prepare(self) -> Cost:
        return _cost(3 + 3e-6 * self.cells, 150 * self.cells)

    def _playing(self, episodes: float, members: float) -> float:
        step = COMPILED_STEP + members * COMPILED_MEMBER if self.gym and self.gym.is_compiled else GYMNASIUM_STEP
        return episodes * EPISODE_STEPS * step

    def evolve(self, settings: EvolutionSettings) -> Cost:
        (rows, features, classes), genomes = self.size, settings.population
        rows = min(rows, settings.rows_per_generation or rows)
        teams = 1 + (settings.teams_per_genome if isinstance(settings.teams_per_genome, int) else 100) / 10
        if self.gym:
            generation = self._playing(genomes * teams * settings.episodes, 5)
        elif settings.genome == "layers":
            generation = min(settings.generation_work * 1e9, genomes * settings.max_epochs * rows * 2e5) / GRADIENT_RATE
        else:
            generation = (
                genomes * (rows + 500 * settings.gradient_steps) * classes * (0.1 * features + 4 * teams) * 1e-9
            )
        memory = 12 * self.cells + min(8 * genomes * rows * classes, 5e8) + 300 * genomes * features * classes
        return _cost(settings.generations * (generation + 5e-5 * genomes), memory)

    def fit(self, agents: int = 10) -> Cost:
        return _cost(3 + 3e-6 * agents * self.cells, 100 * self.cells)

    def ensemble(self, members: int, settings: EvolutionSettings | None = None) -> Cost:
        if self.gym:
            tests = 10 * self.gym.test_episodes * EPISODE_STEPS * GYMNASIUM_STEP * (0.1 if self.gym.is_compiled else 1)
            return _cost(tests + self._playing((self.gym.budget + members) * self.gym.selection_episodes, 10))
        outputs = members * self.size.rows * self.size.classes
        refit = settings.refit_work * 1e9 / GRADIENT_RATE if settings and settings.genome == "layers" else 0
        return _cost(refit + outputs * (5e-6 if self.metric == "roc_auc" else 1e-6), 12 * self.cells + 24 * outputs)
