"""Layered networks as members of a pool."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.members.mlp.backprop import epoch_work, train
from evoensemble.members.mlp.network import Columns, Network
from evoensemble.metrics.votes import Vote
from evoensemble.storage.records import Content
from evoensemble.utils.parallel import share

USUAL_INPUTS, MOST_EXTRA_WORK = 200, 1.7
"""A wider table gets more work in proportion, up to that many times as much."""


class Regime(NamedTuple):
    """How these networks are trained. It travels with them, so that any ensemble of them can be refitted."""

    refit_work: float
    max_epochs: int
    balanced: bool
    loss_name: str | None = None
    """By default, the log loss for classes and the squared error for a number."""


@dataclass(frozen=True)
class LayerMembers:
    networks: tuple[Network, ...]
    vote: Vote
    regime: Regime
    kind = "layers"

    def __len__(self) -> int:
        return len(self.networks)

    @property
    def shape(self) -> tuple[int, int]:
        return self.networks[0].scaling.shape[1], self.networks[0].sizes[-1]

    def outputs(self, features: np.ndarray, numbers: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        features = np.ascontiguousarray(features, np.float32)
        return np.stack([network.outputs(features) for network in self.networks])

    def trained(self, rows: Rows, work: float, max_epochs: float, rng: np.random.Generator, threads: int = 1) -> Self:
        """After `work` billion more multiply-adds in all, shared so that each network sees equally many rows."""
        work *= min(MOST_EXTRA_WORK, max(1, self.shape[0] / USUAL_INPUTS))
        networks, streams = list(self.networks), rng.spawn(len(self))
        epochs = min(max_epochs, work * 1e9 / sum(epoch_work(network, len(rows)) for network in networks))

        def train_some(first: int, last: int) -> None:
            for place in range(first, last):
                networks[place] = train(
                    networks[place], rows, epochs, self.regime.balanced, streams[place], self.regime.loss_name
                )

        share(train_some, len(self), threads)
        return replace(self, networks=tuple(networks))

    def refitted(self, rows: Rows, rng: np.random.Generator, threads: int = 1, share_of_work: float = 1) -> Self:
        """No rows are left to warn of overfitting, so a small table gets few epochs."""
        work = self.regime.refit_work
        epochs = self.regime.max_epochs * min(4, max(1, len(rows) / 1000)) / 3
        if not work:
            return self
        members = self
        if rows.times is not None:  # the latest rows may bring a new category
            columns = Columns.of(rows.features)
            members = replace(self, networks=tuple(network.with_new_columns(columns) for network in self.networks))
        return members.trained(rows, work * share_of_work, epochs, rng, threads)

    def take(self, positions: np.ndarray) -> Self:
        return replace(self, networks=tuple(self.networks[position] for position in positions))

    def join(self, other: Self) -> Self:
        return replace(self, networks=self.networks + other.networks)

    def content(self) -> Content:
        networks = [network.content() for network in self.networks]
        return {"networks": networks, "vote": self.vote, "schooling": self.regime._asdict()}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return cls(
            tuple(map(Network.from_content, content["networks"])), content["vote"], Regime(**content["schooling"])
        )
