"""CMA-ES from the library `cmaes`, for maximising, in batches, and with a state that a checkpoint can hold."""

from typing import Any

import numpy as np

MOST_CORRELATED = 200
"""Beyond this many dimensions, learning correlations takes more generations than a run has, and cubic time."""
STATE = ("_mean", "_sigma", "_C", "_p_sigma", "_pc", "_g")
"""The library has no public way to save these but a pickle."""


class Strategy:
    def __init__(self, mean: np.ndarray, step: float, population: int, correlated: bool = True) -> None:
        import cmaes  # not at the top: it imports scipy.stats, and planning a run imports this module

        kind = cmaes.CMA if correlated and len(mean) <= MOST_CORRELATED else cmaes.SepCMA
        self._cma = kind(mean.astype(np.float64), step, population_size=max(4, population))

    @property
    def mean(self) -> np.ndarray:
        return self._cma._mean.copy()

    @property
    def step(self) -> float:
        return float(self._cma._sigma)

    def hold_step(self, least: float, most: float) -> None:
        self._cma._sigma = min(max(self.step, least), most)

    def ask(self, rng: np.random.Generator) -> np.ndarray:
        """(population, dimensions)"""
        shape, spread = (self._cma.population_size, self._cma.dim), self._cma._C  # its own `ask` is one at a time
        if spread.ndim == 1:
            return self.mean + self.step * np.sqrt(np.abs(spread)) * rng.normal(size=shape)
        return rng.multivariate_normal(self.mean, self.step**2 * spread, shape[0], method="eigh", check_valid="ignore")

    def tell(self, vectors: np.ndarray, fitness: np.ndarray) -> None:
        self._cma.tell(list(zip(vectors, -fitness, strict=True)))

    def state(self) -> dict[str, Any]:
        return {name: getattr(self._cma, name) for name in STATE}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self._cma).update({name: state[name] for name in STATE})
