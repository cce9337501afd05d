"""Bringing a stock neat-python population along."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from evoensemble.core.errors import UserError
from evoensemble.estimators.evolved import EvolvedEnsembleClassifier
from evoensemble.members.neat.members import NeatMembers
from evoensemble.members.neat.stock import convert, with_threshold


@dataclass(frozen=True)
class StockPopulation:
    """Converted networks: a pool to `ensemble`, or the `start` of an `EvolvedEnsembleClassifier`."""

    _networks: NeatMembers
    _threshold: float | None = None

    def __len__(self) -> int:
        return len(self._networks)

    def outputs(self, X: Any) -> np.ndarray:
        """(genomes, outputs, rows): what neat-python's own networks give, to float32's precision."""
        return self._networks.outputs(np.atleast_2d(np.asarray(X, np.float32)))

    def ensemble(
        self, X: Any, y: Any, ensembling: Any = "greedy2", metric: str = "accuracy"
    ) -> EvolvedEnsembleClassifier:
        """Combine the networks as they are, choosing on these rows."""
        model = EvolvedEnsembleClassifier(
            "classic",
            generations=1,
            fitness="control",
            ensembling=ensembling,
            metric=metric,
            start=self,
            random_state=0,
        )
        return model.fit(X, y)

    def members(self, classes: int) -> NeatMembers:
        """A single output decides between two classes: the second is chosen above the threshold."""
        if (self._networks.shape[1], classes) != (1, 2):
            return self._networks
        return with_threshold(self._networks, self._threshold)


def from_neat(genomes: Any, config: Any, *, threshold: float | None = None) -> StockPopulation:
    """Convert feed-forward `DefaultGenome`s, such as `population.population`, given their `neat.Config`.

    A single output means the second of two classes above `threshold`. By default it follows each genome's activation.
    """
    if threshold is not None:
        if not (isinstance(threshold, Real) and np.isfinite(threshold)):
            raise UserError(f"threshold: {threshold!r} is not valid. It should be a number.")
        if config.genome_config.num_outputs > 1:
            raise UserError("threshold: these networks have several outputs, and the largest decides. Leave it out.")
    return StockPopulation(convert(genomes, config), threshold)
