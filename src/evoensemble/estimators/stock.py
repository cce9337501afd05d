"""Bringing a stock neat-python population along."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evoensemble.estimators.evolved import EvolvedEnsembleClassifier
from evoensemble.members.neat.activations import SIGMOID
from evoensemble.members.neat.members import NeatMembers
from evoensemble.members.neat.stock import convert, with_constant_output


@dataclass(frozen=True)
class StockPopulation:
    """Converted networks: a pool to `ensemble`, or the `start` of an `EvolvedEnsembleClassifier`."""

    _networks: NeatMembers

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
        """A single output decides between two classes: the second is chosen above the middle of the output's range."""
        networks = self._networks
        if (networks.shape[1], classes) != (1, 2):
            return networks
        return with_constant_output(networks, 0.5 if networks.genes[0]["activation"] == SIGMOID else 0.0)


def from_neat(genomes: Any, config: Any) -> StockPopulation:
    """Convert feed-forward `DefaultGenome`s, such as `population.population`, given their `neat.Config`."""
    return StockPopulation(convert(genomes, config))
