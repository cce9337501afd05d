"""Layered networks as members of a pool."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.members.mlp.backprop import epoch_work, train
from evoensemble.members.mlp.network import ColumnProfile, Network
from evoensemble.metrics.votes import Vote
from evoensemble.storage.records import Content
from evoensemble.utils.parallel import in_threads

WORK_UNIT = 1e9
"""Work is counted in billions of multiply-adds."""
USUAL_FEATURES = 200
LARGEST_WORK_FACTOR = 1.7
"""A table of more features than usual gets more work in proportion, up to this many times as much."""

# A refit has no rows left to warn it of overfitting, so a small table gets few epochs: a third of `max_epochs` for
# each thousand rows, from one third to four.
ROWS_PER_THIRD = 1000
MOST_THIRDS = 4


class TrainingConfig(NamedTuple):
    """How a population's networks are trained. It is stored with them, so that any ensemble of them can be refitted."""

    refit_work: float
    """The setting of that name. 0 is no refit."""
    max_epochs: int
    """The setting of that name."""
    balanced: bool
    """Whether each class weighs the same."""
    loss_name: str | None
    """None stands for the log loss for classes and the squared error for a numeric target."""


@dataclass(frozen=True)
class LayerMembers:
    """A population of layered networks. It follows the `Members` protocol.

    Attributes
    ----------
    networks : tuple of Network
    vote : Vote
        How an ensemble combines their outputs.
    config : TrainingConfig
    """

    networks: tuple[Network, ...]
    vote: Vote
    config: TrainingConfig
    kind = "layers"

    def __len__(self) -> int:
        return len(self.networks)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of features and outputs."""
        network = self.networks[0]
        return network.scaling.shape[1], network.sizes[-1]

    def outputs(self, features: np.ndarray, row_ids: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        """(members, outputs, rows) for `features` (rows, features)."""
        features = np.ascontiguousarray(features, np.float32)
        return np.stack([network.outputs(features) for network in self.networks])

    def trained(self, rows: Rows, work: float, max_epochs: float, rng: np.random.Generator, threads: int = 1) -> Self:
        """The networks after further training, each alone and all for the same number of epochs.

        Parameters
        ----------
        rows : Rows
        work : float
            For all the networks together, in billions of multiply-adds.
        max_epochs : float
            A limit, which leaves some of the work unspent on a small table.
        rng : Generator
        threads : int
            The result does not depend on it.
        """
        features, _ = self.shape
        work *= min(LARGEST_WORK_FACTOR, max(1, features / USUAL_FEATURES))
        work_per_epoch = sum(epoch_work(network, len(rows)) for network in self.networks)
        epochs = min(max_epochs, work * WORK_UNIT / work_per_epoch)
        streams = rng.spawn(len(self))

        def train_one(position: int) -> Network:
            return train(
                self.networks[position],
                rows,
                epochs=epochs,
                balanced=self.config.balanced,
                rng=streams[position],
                loss_name=self.config.loss_name,
            )

        return replace(self, networks=tuple(in_threads(train_one, range(len(self)), threads)))

    def refitted(self, rows: Rows, rng: np.random.Generator, threads: int = 1, share_of_work: float = 1) -> Self:
        """The networks after training on `rows`, with that share of their config's `refit_work`."""
        if not self.config.refit_work:
            return self
        members = self
        if rows.times is not None:  # the latest rows may bring a new category
            columns = ColumnProfile.of(rows.features)
            members = replace(self, networks=tuple(network.with_new_columns(columns) for network in self.networks))
        thirds = min(MOST_THIRDS, max(1, len(rows) / ROWS_PER_THIRD))
        return members.trained(
            rows,
            work=self.config.refit_work * share_of_work,
            max_epochs=self.config.max_epochs * thirds / 3,
            rng=rng,
            threads=threads,
        )

    def take(self, positions: np.ndarray) -> Self:
        return replace(self, networks=tuple(self.networks[position] for position in positions))

    def join(self, other: Self) -> Self:
        return replace(self, networks=self.networks + other.networks)

    def content(self) -> Content:
        networks = [network.content() for network in self.networks]
        return {"networks": networks, "vote": self.vote, "schooling": self.config._asdict()}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        networks = tuple(Network.from_content(network) for network in content["networks"])
        return cls(networks, content["vote"], TrainingConfig(**content["schooling"]))
