"""Layered networks (multilayer perceptrons), as one family among others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from evoensemble.members.families.base import BaseFamily, Params, Validation
from evoensemble.members.mlp.backprop import epoch_work, train_in_stages
from evoensemble.members.mlp.genome import Genome
from evoensemble.members.mlp.network import ColumnProfile, Network
from evoensemble.metrics.losses import Loss

MULTIPLY_ADDS_A_SECOND = 4.2e10
UPDATE_WORK = 16 * 3e-10
"""For each parameter in an epoch: about 16 steps of the optimiser."""
FEWEST_EPOCHS = 3
STAGES = 10
"""Training pauses so many times for a look at the validation rows."""
PATIENCE = 4
"""In stages."""
VALIDATION_EPOCHS = 0.15
"""One such look takes about the work of this part of an epoch."""
SETUP_WORK = 0.01


class Layered(BaseFamily):
    """Its `length` is in epochs. The folds' networks are kept, since their mean beats one network of all the rows."""

    name = "layers"
    search_space: Mapping[str, Sequence[Any]] = {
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
    initial_params = (
        {
            "view": "standard",
            "epochs": 30,
            "depth": 2,
            "width": 64,
            "activation": "relu",
            "encoding": "pieces",
            "frequency": 1.0,
            "rate": 24e-3,
            "decay": 0.5,
            "sparsity": 0.15,
            "dropout": 0.05,
            "input_dropout": 0.0,
            "noise": 0.0,
        },
    )
    budget_share = 0.45
    refits = False
    may_use_blas = False

    network: Network

    def least_work(self, rows: int, inputs: int, outputs: int) -> float:
        return FEWEST_EPOCHS * rows * (80_000 + 350 * inputs) / MULTIPLY_ADDS_A_SECOND

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        *,
        params: Params,
        loss: Loss,
        sample_weight: np.ndarray | None,
        validation: Validation | None,
        budget: float,
        rng: np.random.Generator,
    ) -> Self:
        network = _new_network(X, params, self.count_outputs(y, loss), rng)
        work_per_epoch = epoch_work(network, len(y)) / MULTIPLY_ADDS_A_SECOND + UPDATE_WORK * len(network.parameters)
        epochs = self.length or max(FEWEST_EPOCHS, min(params["epochs"], budget / work_per_epoch))

        stages = []
        losses = []
        for trained in train_in_stages(
            network, X, y, epochs=epochs, balanced=False, rng=rng, stages=STAGES, weights=sample_weight, loss=loss
        ):
            stages.append(trained)
            if validation:
                validation_loss = loss(validation.y, trained.outputs(validation.X), validation.sample_weight)
                losses.append(np.nan_to_num(validation_loss, nan=np.inf))
                if len(losses) - np.argmin(losses) > PATIENCE:
                    break
        best = int(np.argmin(losses)) if validation else len(stages) - 1

        self.network = network.with_parameters(stages[best].parameters)
        self.work = work_per_epoch * (epochs / STAGES + VALIDATION_EPOCHS) * len(stages) + SETUP_WORK
        self.length = epochs * (best + 1) / STAGES
        return self

    def predict_raw(self, X: np.ndarray) -> np.ndarray:
        return self.network.outputs(X).T

    def to_dict(self) -> dict[str, Any]:
        return self.network.content()

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        model = cls()
        model.network = Network.from_content(state)
        return model


def _new_network(X: np.ndarray, params: Params, outputs: int, rng: np.random.Generator) -> Network:
    """The view has scaled the inputs already, so the network only centres them."""
    genome = Genome(**{name: value for name, value in params.items() if name not in ("view", "epochs")})
    profile = ColumnProfile.of(X)
    means = profile.scalings["standard"][0]
    centring = np.array([means, np.ones(X.shape[1])], np.float32)
    return Network.new(genome, replace(profile, scalings={"standard": centring}), outputs, rng)
