"""Bringing a stock neat-python population along."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from evoensemble.config.entries import read_algorithms
from evoensemble.estimators.evolved import EvolvedEnsembleClassifier
from evoensemble.members.neat.conversion import convert, with_threshold
from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.control.kind import Control
from evoensemble.utils.checking import Checker
from evoensemble.utils.errors import UserError

if TYPE_CHECKING:
    from evoensemble.models.policy import Policy


@dataclass(frozen=True)
class StockPopulation:
    """Converted networks: a pool for `ensemble` or `policy`, or the `start` of an `EvolvedEnsembleClassifier`."""

    _networks: NeatMembers
    _threshold: float | None = None

    def __len__(self) -> int:
        return len(self._networks)

    def outputs(self, X: Any) -> np.ndarray:
        """Run every network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_inputs)
            To recurrent networks, the rows are the steps that follow a reset.

        Returns
        -------
        ndarray of shape (n_genomes, n_outputs, n_samples)
            What neat-python's own networks give, to float32's precision.
        """
        return self._networks.outputs(np.atleast_2d(np.asarray(X, np.float32)))

    def ensemble(
        self, X: Any, y: Any, ensembling: Any = "greedy2", metric: Any = "accuracy"
    ) -> EvolvedEnsembleClassifier:
        """Combine the networks as they are, selecting on these rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_inputs)
            It reaches the networks unscaled.
        y : array-like of shape (n_samples,)
            The classes.
        ensembling : str, callable or dict, default="greedy2"
            The algorithm that selects the ensemble.
        metric : str, callable or dict, default="accuracy"
            What it selects by.

        Returns
        -------
        EvolvedEnsembleClassifier
            Fitted.
        """
        model = EvolvedEnsembleClassifier(
            "classic",
            generations=1,  # the first holds the networks as they are, so nothing evolves
            fitness="control",
            ensembling=ensembling,
            metric=metric,
            start=self,
            random_state=0,
        )
        return model.fit(X, y)

    def policy(self, gym: str, ensembling: Any = "greedy2", **source: Any) -> "Policy":
        """Combine the networks as they are, selecting on episodes.

        They get raw observations. The largest output is the action, or −1 to 1 spans a continuous one.

        Parameters
        ----------
        gym : str
            The name of a Gymnasium environment.
        ensembling : str, callable or dict, default="greedy2"
            The algorithm that selects the ensemble.
        **source
            Any other keys of a study's `data`.

        Returns
        -------
        Policy
            A function from an observation to an action.
        """
        # These import Gymnasium, which combining networks on a table does not need.
        from evoensemble.models.policy import Policy
        from evoensemble.tasks.control.environment_spec import EnvironmentSpec
        from evoensemble.tasks.control.selection import EpisodeSelection

        check = Checker()
        task = Control(check, {"gym": gym, **source}, "")
        algorithms = read_algorithms(check, [ensembling], "ensembling", task)
        check.finish()

        spec = EnvironmentSpec.measure(task.source, seed=0)
        spec = replace(spec, centre=np.zeros(spec.inputs), spread=np.ones(spec.inputs))  # no standardising
        members = self._networks if spec.is_continuous else self._choosing_among(spec.outputs)
        if members.shape != (spec.inputs, spec.outputs):
            raise UserError(
                f"These networks have {members.shape[0]} inputs and {members.shape[1]} outputs, and {gym} needs "
                f"{spec.inputs} and {spec.outputs}. Check `gym` and `observe`."
            )

        algorithm = algorithms[0]
        combiner = algorithm.choose(EpisodeSelection(members, spec, seed=0)).combiner
        if not combiner:
            raise UserError(f"ensembling: {algorithm.label} gives no one ensemble. Choose another algorithm.")
        chosen, combiner = combiner.narrowed(members)
        return Policy(cast(NeatMembers, chosen), combiner, spec)

    def members(self, classes: int) -> NeatMembers:
        """The networks as members of an ensemble for a table with so many `classes`."""
        if self._networks.recurrent:
            raise UserError("These networks are recurrent, and a table's rows have no order. Use `policy`.")
        return self._choosing_among(classes)

    def _choosing_among(self, classes: int) -> NeatMembers:
        """A single output decides between two classes or actions: the second is chosen above the threshold."""
        _, outputs = self._networks.shape
        if outputs == 1 and classes == 2:
            return with_threshold(self._networks, self._threshold)
        return self._networks


def from_neat(genomes: Any, config: Any, *, threshold: float | None = None) -> StockPopulation:
    """Convert a population of neat-python.

    Parameters
    ----------
    genomes : dict or iterable of DefaultGenome
        Such as `population.population`.
    config : neat.Config
        The one that they were evolved under.
    threshold : float, default=None
        A single output means the second of two classes above it. By default it follows each genome's activation.

    Returns
    -------
    StockPopulation
        The networks, to combine as they are, or to evolve further as the `start` of an estimator.
    """
    if threshold is not None:
        if not (isinstance(threshold, Real) and np.isfinite(threshold)):
            raise UserError(f"threshold: {threshold!r} is not valid. It should be a number.")
        if config.genome_config.num_outputs > 1:
            raise UserError("threshold: these networks have several outputs, and the largest decides. Leave it out.")
    return StockPopulation(convert(genomes, config), threshold)
