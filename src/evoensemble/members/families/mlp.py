"""Layered networks, as one family among others."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from evoensemble.members.families.base import Family, Fitted, Genes, Lesson
from evoensemble.members.mlp.backprop import epoch_work, stretches
from evoensemble.members.mlp.genome import Genome
from evoensemble.members.mlp.network import Columns, Network

MULTIPLY_ADDS_A_SECOND, STEP_WORK = 4.2e10, 3e-10
FEWEST_EPOCHS, CHECKS, PATIENCE = 3, 10, 4


@dataclass(frozen=True)
class Layered(Family):
    network: Network

    genes: ClassVar = {
        "view": ("standard", "normal"),
        "epochs": (15, 30, 60, 120, 240, 480),
        "depth": (1, 2, 3),
        "width": (32, 64, 96, 128),
        "activation": ("relu", "smooth"),
        "encoding": ("plain", "pieces", "periodic", "sine"),
        "frequency": (0.5, 1.0, 2.0, 4.0),
        "rate": (6e-3, 12e-3, 24e-3),
        "decay": (0.01, 0.1, 0.5),
        "sparsity": (0.0, 0.01, 0.04, 0.08, 0.15, 0.3),
        "dropout": (0.0, 0.05, 0.15, 0.3),
        "input_dropout": (0.0, 0.0, 0.1),
        "noise": (0.0, 0.0, 0.05),
    }
    founders: ClassVar = (  # for a noisy table, and for a clean one
        dict(zip(genes, ("standard", 30, 2, 96, "relu", "pieces", 1.0, 12e-3, 0.1, 0.15, 0.15, 0.0, 0.0), strict=True)),
        dict(
            zip(genes, ("standard", 120, 2, 64, "smooth", "plain", 1.0, 12e-3, 0.1, 0.01, 0.0, 0.0, 0.0), strict=True)
        ),
    )
    share, refits = 0.45, False

    @staticmethod
    def least_work(rows: int, inputs: int, outputs: int) -> float:
        return FEWEST_EPOCHS * rows * (80_000 + 350 * inputs) / MULTIPLY_ADDS_A_SECOND

    @classmethod
    def fit(cls, genes: Genes, lesson: Lesson, rng: np.random.Generator) -> Fitted:
        genome = Genome(**{name: value for name, value in genes.items() if name not in ("view", "epochs")})
        columns = Columns.of(lesson.inputs)
        centred = np.array([columns.scalings["standard"][0], np.ones(lesson.inputs.shape[1])], np.float32)
        network = Network.new(genome, replace(columns, scalings={"standard": centred}), lesson.outputs, rng)
        rows = len(lesson.labels)
        each = epoch_work(network, rows) / MULTIPLY_ADDS_A_SECOND + 16 * STEP_WORK * len(network.parameters)
        epochs = lesson.length or max(FEWEST_EPOCHS, min(genes["epochs"], lesson.allowance / each))
        tried, losses = [], []
        stages = stretches(
            network, lesson.inputs, lesson.labels, epochs, False, rng, CHECKS, weights=lesson.weights, loss=lesson.loss
        )
        for trained in stages:
            tried.append(trained)
            losses.append(
                np.nan_to_num(lesson.validation_loss(trained.outputs(lesson.check[0])), nan=np.inf)
                if lesson.check
                else -len(tried)
            )
            if len(losses) - np.argmin(losses) > PATIENCE:
                break
        best = int(np.argmin(losses))
        work = each * (epochs / CHECKS + 0.15) * len(tried) + 0.01
        return Fitted(cls(network.with_parameters(tried[best].parameters)), work, epochs * (best + 1) / CHECKS)

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        return self.network.outputs(inputs)

    def content(self) -> dict[str, Any]:
        return self.network.content()

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        return cls(Network.from_content(content))
