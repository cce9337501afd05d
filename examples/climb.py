"""A search: a (μ + λ) evolution strategy over small networks. In a config: `{search: "examples.climb:Climb"}`."""

import numpy as np

from evoensemble import Members, networks


class Climb:
    """Keep the fittest few, and fill the population with noisy copies of them."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        population: int,
        rng: np.random.Generator,
        *,
        hidden: int = 8,
        parents: int = 5,
        stride: float = 0.3,
    ) -> None:
        self.rng = rng
        self.parents = min(parents, population - 1)
        self.stride = stride
        self.layers = [
            rng.normal(0, inputs**-0.5, (population, inputs, hidden)),
            rng.normal(0, hidden**-0.5, (population, hidden, outputs)),
        ]

    def ask(self, generation: int) -> Members:
        return networks(self.layers, activation="tanh")

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        fittest = np.argsort(-fitness)[: self.parents]
        chosen = self.rng.choice(fittest, len(fitness) - self.parents)
        for number, layer in enumerate(self.layers):
            children = self.rng.normal(layer[chosen], self.stride)
            self.layers[number] = np.concatenate([layer[fittest], children])
        return {"spread": fitness.std()}  # a column of the history

    def result(self) -> Members:
        return networks(self.layers, activation="tanh")

    def get_state(self) -> dict:
        return {"layers": self.layers}  # checkpoints keep the state of `rng` themselves

    def set_state(self, state: dict) -> None:
        self.layers = state["layers"]
