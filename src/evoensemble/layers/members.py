"""Layered networks as members of a pool."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evoensemble.layers.network import Network
from evoensemble.support.members import Vote


@dataclass(frozen=True)
class LayerMembers:
    networks: tuple[Network, ...]
    vote: Vote
    kind = "layers"

    def __len__(self) -> int:
        return len(self.networks)

    @property
    def shape(self) -> tuple[int, int]:
        return self.networks[0].scaling.shape[1], self.networks[0].sizes[-1]

    def outputs(self, features: np.ndarray, numbers: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        features = np.ascontiguousarray(features, np.float32)
        return np.stack([network.outputs(features) for network in self.networks])

    def distances(self) -> None:
        return None

    def take(self, positions: np.ndarray) -> Self:
        return replace(self, networks=tuple(self.networks[position] for position in positions))

    def join(self, other: Self) -> Self:
        return replace(self, networks=self.networks + other.networks)

    def content(self) -> dict[str, Any]:
        return {"networks": [network.content() for network in self.networks], "vote": self.vote}

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        return cls(tuple(map(Network.from_content, content["networks"])), content["vote"])
