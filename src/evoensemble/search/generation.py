"""What a fitness heuristic is given."""

from functools import cached_property
from typing import Any, cast

import numpy as np

from evoensemble.search.base import Judge, RowJudge
from evoensemble.search.checkpoints import FitnessState, restored, stored
from evoensemble.search.sampling import TeamSettings, sample_teams, team_size
from evoensemble.search.settings import RunSettings
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import Settings, all_models, names_of


class ShownSettings(Settings):
    """A setting that the trial does not read answers with its default."""

    def __getattr__(self, name: str) -> Any:
        if name == "generations" or name not in names_of(all_models()):
            raise AttributeError(f"there is no setting {name!r}; the number of generations is `generation.last`")
        return next(getattr(model(), name) for model in all_models() if name in names_of([model]))


class Fitness:
    """A heuristic with its memory, and with its answers checked."""

    def __init__(self, heuristic: Plugin, settings: Settings, seed: int) -> None:
        self.heuristic, self.seed, self.last = heuristic, seed, settings.of(RunSettings).generations
        self.settings = ShownSettings(
            **{name: value for name, value in vars(settings).items() if name != "generations"}
        )
        self.memory: dict[Any, Any] = {}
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
        self.state()  # what no checkpoint could hold is refused now, and not in the first long run
        return fitness.astype(np.float64)

    def state(self) -> FitnessState:
        try:
            return {"knows_last": self.knows_last, "memory": stored(self.memory)}
        except TypeError as error:
            allowed = "numbers, text, arrays, and lists, tuples, sets and dictionaries of them"
            raise self.heuristic.fault(f"put a {error} in `memory`, which can hold only {allowed}") from None

    def restore(self, state: FitnessState) -> None:
        self.knows_last, self.memory = state["knows_last"], restored(state.get("memory", stored({})))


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

    @property
    def memory(self) -> dict[Any, Any]:
        """Whatever the heuristic leaves here is there in the next generation, also in a run that was resumed."""
        return self._run.memory

    @cached_property
    def rng(self) -> np.random.Generator:
        return stream(self._run.seed, "fitness", self.number)

    @property
    def outputs(self) -> np.ndarray:
        """(genomes, classes, rows) the networks' outputs, with one class for a number. A control task has none."""
        return self._table.outputs

    @property
    def labels(self) -> np.ndarray:
        """(rows,) positions of the true classes, or the standardised numbers. A control task has none."""
        return self._table.rows.labels

    @property
    def row_weights(self) -> np.ndarray:
        """(rows,) what each row counts for, out of 1. A control task has none."""
        return self._table.weights

    @property
    def _table(self) -> RowJudge:
        if not hasattr(self._judge, "rows"):
            raise self._run.heuristic.fault("needs labelled rows, which this task lacks")
        return cast(RowJudge, self._judge)

    def own_fitness(self, row_weights: np.ndarray | None = None) -> np.ndarray:
        """(genomes,) accuracy, exp(−loss) or reward. On a table, rows may count by `row_weights` (rows,)."""
        if row_weights is None:
            return self._judge.own()
        weights = self._table.weights * row_weights
        return self._table.own(weights / weights.sum())

    def gains(self) -> np.ndarray:
        """(genomes,) how far each would lower the team's loss, under `search: growing_team`."""
        if not hasattr(self._judge, "gains"):
            raise self._run.heuristic.fault("asks for gains, which need search: growing_team")
        return self._judge.gains()

    def mistakes(self, team: np.ndarray) -> np.ndarray:
        """(rows,) whether a team gets each row wrong or, for a number, misses it by more than usual."""
        return self._table.mistakes(team)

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
        wanted, rng = self.settings.of(TeamSettings), stream(self._run.seed, "teams", self.number)
        return sample_teams(len(self), team_size(wanted.team_size, len(self)), wanted.teams_per_genome, rng)

    def credit(self, values: np.ndarray) -> np.ndarray:
        """(genomes,) each one's mean of `values`, given for each of `teams` or for each place in them."""
        teams, credited = self._sample
        places = np.broadcast_to(values.reshape(len(teams), -1), teams.shape)
        return np.bincount(teams[credited], places[credited]) / np.bincount(teams[credited])

    def ensemble_fitness(self) -> np.ndarray:
        """(genomes,) over each one's teams: mean accuracy, exp(−mean loss) or mean reward."""
        return self._judge.fitness(self.credit(self._judge.teams(self.teams)))
