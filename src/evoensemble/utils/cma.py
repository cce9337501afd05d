"""CMA-ES from the library `cmaes`, for maximising, in batches, and with a state that a checkpoint can hold."""

from typing import Any

import numpy as np

MOST_CORRELATED = 200
"""Beyond this many dimensions, learning correlations takes more generations than a run has, and cubic time."""
STATE = ("_mean", "_sigma", "_C", "_p_sigma", "_pc", "_g")
"""The library has no public way to save these but a pickle."""
SMALLEST_POPULATION = 4
"""`Strategy` draws this many vectors even if it is asked for fewer."""


class Strategy:
    """The covariance matrix adaptation evolution strategy (Hansen and Ostermeier, 2001).

    Parameters
    ----------
    mean : ndarray of shape (dimensions,)
        Where the search starts.
    step : float
        The first step size, sigma.
    population : int
        The vectors in each generation.
    correlated : bool
        Whether to learn a full covariance matrix, if there are few enough dimensions, or only its diagonal.
    """

    def __init__(self, mean: np.ndarray, step: float, population: int, correlated: bool = True) -> None:
        import cmaes  # not at the top: it imports scipy.stats, and planning a run imports this module

        variant = cmaes.CMA if correlated and len(mean) <= MOST_CORRELATED else cmaes.SepCMA
        self._cma = variant(mean.astype(np.float64), step, population_size=max(SMALLEST_POPULATION, population))

    @property
    def mean(self) -> np.ndarray:
        """The centre of the search, of shape (dimensions,)."""
        return self._cma._mean.copy()

    @property
    def step(self) -> float:
        """The step size, sigma."""
        return float(self._cma._sigma)

    def hold_step(self, least: float, most: float) -> None:
        """Clip the step size."""
        self._cma._sigma = min(max(self.step, least), most)

    def ask(self, rng: np.random.Generator) -> np.ndarray:
        """Draw a generation, of shape (population, dimensions). The library's own `ask` draws one vector at a time."""
        population = self._cma.population_size
        covariance = self._cma._C
        if covariance.ndim == 1:  # only its diagonal
            noise = rng.normal(size=(population, self._cma.dim))
            return self.mean + self.step * np.sqrt(np.abs(covariance)) * noise
        return rng.multivariate_normal(
            self.mean, self.step**2 * covariance, size=population, method="eigh", check_valid="ignore"
        )

    def tell(self, vectors: np.ndarray, fitness: np.ndarray) -> None:
        """Learn from the vectors that `ask` gave and their fitness, of shape (population,), higher being better."""
        self._cma.tell(list(zip(vectors, -fitness, strict=True)))

    def state(self) -> dict[str, Any]:
        """All that it has learnt, as arrays and numbers."""
        return {name: getattr(self._cma, name) for name in STATE}

    def restore(self, state: dict[str, Any]) -> None:
        """Carry on from a `state`."""
        vars(self._cma).update({name: state[name] for name in STATE})
