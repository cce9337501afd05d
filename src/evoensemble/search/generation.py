"""What a fitness heuristic is given, and the checks on what it returns."""

from functools import cached_property
from typing import Any, cast

import numpy as np

from evoensemble.search.checkpoints import STORABLE, Codec, FitnessState
from evoensemble.search.evaluator import Evaluation, RowEvaluation
from evoensemble.search.sampling import TeamSettings, sample_teams, team_size
from evoensemble.search.settings import RunSettings
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import Plugin, name_of
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import Settings, all_models, defaults_of


class Generation:
    """One generation on the training rows or episodes. A heuristic returns (genomes,) fitness; higher is better.

    Attributes
    ----------
    number : int
        Which generation this is, counting from 1.
    settings
        The config's settings as attributes. `generations` is not among them: use `last`.
    """

    def __init__(self, run: "Fitness", evaluation: Evaluation, number: int) -> None:
        self._run = run
        self._evaluation = evaluation
        self.number = number
        self.settings: Any = run.settings

    def __len__(self) -> int:
        return len(self._evaluation)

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
        """A stream of its own for each generation, so that a resumed run draws the same numbers."""
        return stream(self._run.seed, "fitness", self.number)

    @property
    def outputs(self) -> np.ndarray:
        """(genomes, classes, rows) the members' outputs, with one class for a numeric target. Only on a table."""
        return self._table.outputs

    @property
    def labels(self) -> np.ndarray:
        """(rows,) positions of the true classes, or the standardised target. Only on a table."""
        return self._table.rows.labels

    @property
    def row_weights(self) -> np.ndarray:
        """(rows,) the rows' weights, which sum to 1. Only on a table."""
        return self._table.weights

    @cached_property
    def behaviour(self) -> np.ndarray:
        """(genomes, dimensions) what each one does, as numbers that can be compared between generations.

        On a table, these are its class probabilities or its standardised predictions on a fixed sample of the training
        rows. In control, they are its mean observation and mean action, over the episodes that `own_fitness` plays.
        """
        return self._evaluation.descriptors()

    def own_fitness(self, row_weights: np.ndarray | None = None) -> np.ndarray:
        """(genomes,) accuracy, exp(−loss) or reward. On a table, `row_weights` (rows,) multiply the rows' own."""
        if row_weights is None:
            return self._evaluation.own()
        weights = self._table.weights * row_weights
        return self._table.own(weights / weights.sum())

    def ensemble_fitness(self) -> np.ndarray:
        """(genomes,) the mean accuracy, exp(−mean loss) or mean reward of the ensembles in `teams` that each is in."""
        values = self._evaluation.teams(self.teams)
        return self._evaluation.fitness(self.credit(values))

    @property
    def teams(self) -> np.ndarray:
        """(teams, team size) random ensembles, as positions of genomes. `team_size` and `teams_per_genome` set them."""
        teams, _ = self._sample
        return teams

    def team_values(self, teams: np.ndarray) -> np.ndarray:
        """(teams,) the accuracy, −loss or reward of any ensembles, given as (teams, team size) positions of genomes."""
        teams = np.asarray(teams)
        is_table_of_integers = teams.ndim == 2 and teams.dtype.kind in "iu" and teams.size > 0
        if not is_table_of_integers or teams.min() < 0 or teams.max() >= len(self):
            heuristic = name_of(self._run.heuristic.path)
            raise UserError(f"{heuristic}: teams must be rows of positions from 0 to {len(self) - 1}.")
        return self._evaluation.teams(teams)

    def credit(self, values: np.ndarray) -> np.ndarray:
        """(genomes,) each one's mean of `values`, which are (teams,) or (teams, team size), over its `teams`."""
        teams, is_credited = self._sample
        by_place = np.broadcast_to(values.reshape(len(teams), -1), teams.shape)
        genomes = teams[is_credited]
        return np.bincount(genomes, by_place[is_credited]) / np.bincount(genomes)

    def mistakes(self, team: np.ndarray) -> np.ndarray:
        """(rows,) whether an ensemble gets each row wrong or, for a numeric target, errs by more than its mean."""
        return self._table.mistakes(team)

    def gains(self) -> np.ndarray:
        """(genomes,) how far each would lower the ensemble's loss, under `search: growing_team`."""
        if not hasattr(self._evaluation, "gains"):
            raise self._run.heuristic.fault("asks for gains, which need search: growing_team")
        return self._evaluation.gains()

    @property
    def _table(self) -> RowEvaluation:
        if not hasattr(self._evaluation, "rows"):
            raise self._run.heuristic.fault("needs labelled rows, which this task lacks")
        return cast(RowEvaluation, self._evaluation)

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        wanted = self.settings.of(TeamSettings)
        size = team_size(wanted.team_size, len(self))
        rng = stream(self._run.seed, "teams", self.number)
        return sample_teams(len(self), size, wanted.teams_per_genome, rng)


class HeuristicSettings(Settings):
    """The settings as a heuristic sees them. One that the trial does not read has its default."""

    def __getattr__(self, name: str) -> Any:
        defaults = defaults_of(all_models())
        if name == "generations" or name not in defaults:
            raise AttributeError(f"there is no setting {name!r}; the number of generations is `generation.last`")
        return defaults[name]


class Fitness:
    """A heuristic over one run: it keeps the heuristic's memory, and checks what it returns."""

    def __init__(self, heuristic: Plugin, settings: Settings, seed: int) -> None:
        self.heuristic = heuristic
        self.seed = seed
        self.last = settings.of(RunSettings).generations
        # Without `generations`, so that `knows_last` tells whether the heuristic depends on it.
        shown = {name: value for name, value in vars(settings).items() if name != "generations"}
        self.settings = HeuristicSettings(**shown)
        self.memory: dict[Any, Any] = {}
        self.knows_last = False
        """Whether the heuristic has asked when the run ends, in which case a longer run would have differed."""

    def __call__(self, evaluation: Evaluation, number: int) -> np.ndarray:
        returned = self.heuristic(Generation(self, evaluation, number))
        fitness = np.asarray(returned)
        if fitness.shape != (len(evaluation),) or fitness.dtype.kind not in "biuf":
            got = f"shape {fitness.shape}" if fitness.ndim else type(returned).__name__
            raise self.heuristic.fault(f"returned {got}, not one number for each of the {len(evaluation)} genomes")
        if not np.isfinite(fitness).all():
            raise self.heuristic.fault(f"returned NaN or an infinity in generation {number}")
        self.get_state()  # what no checkpoint could hold is refused now, and not in the first long run
        return fitness.astype(np.float64)

    def get_state(self) -> FitnessState:
        try:
            return {"knows_last": self.knows_last, "memory": Codec().encode(self.memory)}
        except TypeError as error:
            raise self.heuristic.fault(f"put a {error} in `memory`, which can hold only {STORABLE}") from None

    def set_state(self, state: FitnessState) -> None:
        self.knows_last = state["knows_last"]
        self.memory = Codec().decode(state["memory"])
