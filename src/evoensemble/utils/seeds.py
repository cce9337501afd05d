"""Independent random streams from one seed."""

import zlib

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """The generator for one purpose, such as `stream(seed, "teams", generation)`.

    What is drawn for one purpose never shifts another's numbers.

    Parameters
    ----------
    seed : int
        That of the whole fit or trial.
    *purpose : str or int
        Names the stream. Changing a name changes every result that depends on it.
    """
    # Python's own `hash` of a string differs from process to process.
    key = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in purpose]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def random_state_from(rng: np.random.Generator) -> int:
    """Draw a seed for a library such as scikit-learn, some of which take only 32-bit integers."""
    return int(rng.integers(2**31))
