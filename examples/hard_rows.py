"""A fitness heuristic with a memory. In a study: `fitness: ["examples.hard_rows:hard_rows"]`."""

import numpy as np

from evoensemble import Generation


def hard_rows(generation: Generation, *, pull: float = 2.0, fading: float = 0.8) -> np.ndarray:
    """Own fitness, in which a row counts for more the longer the champions have got it wrong."""
    champion = generation.own_fitness().argmax()
    wrong = generation.mistakes(np.array([champion]))  # (rows,), and the same rows unless `rows_per_generation` is set
    memory = generation.memory  # it is checkpointed, unlike a global variable
    memory["hardness"] = fading * memory.get("hardness", 0.0) + (1 - fading) * wrong
    return generation.own_fitness(1 + pull * memory["hardness"])
