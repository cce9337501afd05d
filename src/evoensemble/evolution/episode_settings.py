"""The settings that only control tasks read."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class EpisodeSettings:
    pass
