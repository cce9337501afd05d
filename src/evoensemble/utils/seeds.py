"""Independent random streams from one seed."""

import zlib

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """The generator for one purpose, such as `stream(seed, "teams", generation)`.

    What is drawn for one purpose never shifts another's numbers.
    """
    key = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in purpose]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
