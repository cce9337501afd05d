"""The built-in data sets that `data` may name. Planning reads their sizes here, without loading any."""

from pathlib import Path
from typing import NamedTuple

from evoensemble.data.sources import TaskName


class BuiltInSet(NamedTuple):
    """What is known of a data set before it is loaded."""

    rows: int
    features: int
    outputs: int
    """The number of classes, or 1 for a numeric target."""
    openml: int | None = None
    """Its id at OpenML, if it is neither bundled nor generated."""
    task: TaskName = "classification"


BUILT_IN = {
    "heart": BuiltInSet(rows=297, features=13, outputs=5),
    "iris": BuiltInSet(rows=150, features=4, outputs=3),
    "wine": BuiltInSet(rows=178, features=13, outputs=3),
    "breast_cancer": BuiltInSet(rows=569, features=30, outputs=2),
    "digits": BuiltInSet(rows=1797, features=64, outputs=10),
    "diabetes": BuiltInSet(rows=442, features=10, outputs=1, task="regression"),
    "waveform": BuiltInSet(rows=50_000, features=21, outputs=3),
    "waveform-repeated": BuiltInSet(rows=50_000, features=21, outputs=3),
    "satimage": BuiltInSet(rows=6435, features=36, outputs=6, openml=294),
    "dna": BuiltInSet(rows=3186, features=180, outputs=3, openml=40670),
    "phoneme": BuiltInSet(rows=5404, features=5, outputs=2, openml=1489),
    "pendigits": BuiltInSet(rows=10_992, features=16, outputs=10, openml=32),
    "mnist-5k": BuiltInSet(rows=5000, features=784, outputs=10, openml=554),
}
HEART = Path(__file__).parent / "bundled" / "heart.csv"


def local_copy(name: str, folder: str | None) -> Path | None:
    """The file of a data set in the user's `data_dir`, if there is one."""
    if not folder:
        return None
    for suffix in (".csv", ".csv.gz"):
        path = Path(folder).expanduser() / f"{name}{suffix}"
        if path.is_file():
            return path
    return None
