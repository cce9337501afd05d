"""The few numbers that are so far from the rest that scaling by them would flatten a column."""

import numpy as np

JUMP, RAREST, FEWEST_TAME = 300, 20, 5


def tame_range(numbers: np.ndarray) -> tuple[float, float] | None:
    """The range of the rest, if up to one number in `RAREST` lies `JUMP` times as far out as any of them.

    The longer the tail of the rest, the larger the jump must be, so a column that is merely skewed has no such numbers.
    """
    if len(numbers) <= FEWEST_TAME:
        return None
    ordered = np.sort(numbers)
    offsets = np.abs(ordered - ordered[len(ordered) // 2])
    distances = np.sort(offsets[offsets > 0], kind="stable")  # two sorted runs, which this kind merges at once
    tail = distances[max(FEWEST_TAME, len(distances) - max(1, len(numbers) // RAREST)) - 1 :]
    if len(tail) < 2:
        return None
    jumps = np.flatnonzero(
        tail[1:] / tail[:-1] > JUMP * np.maximum(1, tail[:-1] / distances[(len(distances) - len(tail)) // 2])
    )
    if not len(jumps):
        return None
    tame = ordered[offsets <= tail[jumps[0]]]
    return float(tame[0]), float(tame[-1])
