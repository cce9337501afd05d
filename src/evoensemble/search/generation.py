"""What a fitness heuristic is given."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from evoensemble.compute.seeds import stream
from evoensemble.core.errors import UserError
from evoensemble.core.plugins import Plugin
from evoensemble.core.search import Judge
from evoensemble.search.sampling import sample_teams, team_size
from evoensemble.search.settings import EvolutionSettings
from evoensemble.tasks.tables.training import TableJudge


class Fitness:
    """A heuristic, with its answers checked."""

    def __init__(self, heuristic: Plugin, settings: EvolutionSettings, seed: int) -> None:
        self.heuristic, self.seed, self.last = heuristic, seed, settings.generations
        self.settings = SimpleNamespace(
            **{name: value for name, value in vars(settings).items() if name != "generations"}
        )
        self.knows_last = False
        """Whether the heuristic has asked when the run ends, in which case a longer run would have differed."""

    def __call__(self, judge: Judge, number: int) -> np.ndarray:
        answer = self.heuristic(Generation(self, judge, number))
        fitness = np.asarray(answer)
        if fitness.shape != (len(judge),) or fitness.dtype.kind not in "biuf":
            got = f"shape {fitness.shape}" if fitness.ndim else type(answer).__name__
            raise self.heuristic.fault(f"returned {got}, not one number for each of the {len(judge)} genomes")
        if not np.isfinite(fitness).all():
            raise self.heuristic.fault(f"returned NaN or an infinity in generation {number}")
        return fitness.astype(np.float64)


class Generation:
    """One generation on the training rows or episodes. A heuristic returns (genomes,) fitness; higher is better."""

    def __init__(self, run: Fitness, judge: Judge, number: int) -> None:
        self._run, self._judge = run, judge
        self.number = number
        """From 1."""
        self.settings: Any = run.settings
        """The config's settings as attributes, but for `generations`, which is `last`."""

    def __len__(self) -> int:
        return len(self._judge)

    @property
    def last(self) -> int:
        """The number of the run's last generation."""
        self._run.knows_last = True
        return self._run.last

    @cached_property
    def rng(self) -> np.random.Generator:
        return stream(self._run.seed, "fitness", self.number)

    @property
    def outputs(self) -> np.ndarray:
        """(genomes, classes, rows) the networks' outputs. A control task has none."""
        return self._table.outputs

    @property
    def labels(self) -> np.ndarray:
        """(rows,) positions of the true classes. A control task has none."""
        return self._table.rows.labels

    @property
    def _table(self) -> TableJudge:
        if not isinstance(self._judge, TableJudge):
            raise self._run.heuristic.fault("needs labelled rows, which a control task lacks")
        return self._judge

    def own_fitness(self, row_weights: np.ndarray | None = None) -> np.ndarray:
        """(genomes,) accuracy, exp(−loss) or reward. On a table, rows may count by `row_weights` (rows,)."""
        if row_weights is None:
            return self._judge.own()
        weights = self._table.weights * row_weights
        return self._table.own(weights / weights.sum())

    def team_values(self, teams: np.ndarray) -> np.ndarray:
        """(teams,) accuracy, −loss or reward of `teams` (teams, team size), which are positions of genomes."""
        teams = np.asarray(teams)
        if (
            teams.ndim != 2
            or teams.dtype.kind not in "iu"
            or not teams.size
            or teams.min() < 0
            or teams.max() >= len(self)
        ):
            raise UserError(f"{self._run.heuristic.path}: teams must be rows of positions from 0 to {len(self) - 1}.")
        return self._judge.teams(teams)

    @property
    def teams(self) -> np.ndarray:
        """(teams, team size) the sample that `team_size` and `teams_per_genome` ask for."""
        return self._sample[0]

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        size, rng = team_size(self.settings.team_size, len(self)), stream(self._run.seed, "teams", self.number)
        return sample_teams(len(self), size, self.settings.teams_per_genome, rng)

    def credit(self, values: np.ndarray) -> np.ndarray:
        """(genomes,) each one's mean of `values`, given for each of `teams` or for each place in them."""
        teams, credited = self._sample
        places = np.broadcast_to(values.reshape(len(teams), -1), teams.shape)
        return np.bincount(teams[credited], places[credited]) / np.bincount(teams[credited])

    def ensemble_fitness(self) -> np.ndarray:
        """(genomes,) over each one's teams: mean accuracy, exp(−mean loss) or mean reward."""
        return self._judge.fitness(self.credit(self._judge.teams(self.teams)))
