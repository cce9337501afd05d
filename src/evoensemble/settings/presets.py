"""Named recipes. Any setting that a user gives takes precedence."""

from dataclasses import dataclass
from typing import Any, Literal

PresetName = Literal["classic", "accurate"]


@dataclass(frozen=True)
class Preset:
    settings: dict[str, Any]
    fitness: list[Any]
    """What a study compares. An estimator takes the last."""
    ensembling: list[Any]


PRESETS = {
    "classic": Preset({}, ["control", "ensemble", "warmup"], ["random", "greedy1", "dbrr", "greedy2"]),
    "accurate": Preset(
        {
            "genome": "layers",
            "population": 12,
            "generations": 4,
            "survival_fraction": 0.33,
            "team_size": 4,
            "vote": "mean",
            "archive": 8,
            "archive_members": 4,
            "snapshots": 0,
        },
        ["complement"],
        [{"name": "caruana", "rounds": 12, "criterion": "loss", "start": 3, "size": 12, "votes": "probabilities"}],
    ),
}
