"""The data sets that `data` may name."""

from pathlib import Path
from typing import NamedTuple

from evoensemble.data.sources import TaskName


class Known(NamedTuple):
    rows: int
    features: int
    outputs: int
    """The number of classes, or 1 for a quantity."""
    openml: int | None = None
    """Its number at OpenML, if it is not bundled or generated."""
    task: TaskName = "classification"


BUILT_IN = {
    "heart": Known(297, 13, 5),
    "iris": Known(150, 4, 3),
    "wine": Known(178, 13, 3),
    "breast_cancer": Known(569, 30, 2),
    "digits": Known(1797, 64, 10),
    "diabetes": Known(442, 10, 1, task="regression"),
    "waveform": Known(50_000, 21, 3),
    "waveform-repeated": Known(50_000, 21, 3),
    "satimage": Known(6435, 36, 6, 294),
    "dna": Known(3186, 180, 3, 40670),
    "phoneme": Known(5404, 5, 2, 1489),
    "pendigits": Known(10_992, 16, 10, 32),
    "mnist-5k": Known(5000, 784, 10, 554),
}
HEART = Path(__file__).parent / "bundled" / "heart.csv"


def local_copy(name: str, folder: str | None) -> Path | None:
    candidates = [Path(folder).expanduser() / f"{name}{suffix}" for suffix in (".csv", ".csv.gz")] if folder else []
    return next((path for path in candidates if path.is_file()), None)
