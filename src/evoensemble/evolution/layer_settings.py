"""The settings that only layered networks read."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LayerSettings:
    pass
