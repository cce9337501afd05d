"""Float32 functions for kernels. Unlike the C library's, these let the loop around them vectorise."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from evoensemble.utils.compiled import kernel

F = np.float32  # a bare Python number would turn a whole loop into float64


@intrinsic
def _prefer_wide_vectors(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')  # llvmlite has no name for it
        return context.get_dummy_value()

    return types.none(), generate


use_wide_vectors: Any = _prefer_wide_vectors
"""Call it in a kernel to let its loops use AVX-512 where there is some. LLVM otherwise stops at half that width."""


@kernel(inline="always")
def exp(value: np.float32) -> np.float32:
    """Within 1e-5 relatively, and held between 2**-100 and 2**100."""
    power = min(max(value * F(1.442695041), F(-100)), F(100))
    whole = np.floor(power + F(0.5))
    part = power - whole
    high = F(0.055503324) + part * (F(0.009618437) + part * (F(0.001339887) + part * F(0.000153534)))
    series = F(1) + part * (F(0.693147203) + part * (F(0.240226479) + part * high))
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel(inline="always")
def log(value: np.float32) -> np.float32:
    """For positive, normal numbers."""
    bits = F(value).view(np.int32)
    power = np.int32((bits - 0x3F3504F3) >> 23)  # leaves a factor between the roots of 1/2 and 2
    factor = np.int32(bits - (power << 23)).view(np.float32)
    ratio = (factor - F(1)) / (factor + F(1))
    square = ratio * ratio
    series = F(2) + square * (F(2 / 3) + square * (F(2 / 5) + square * F(2 / 7)))
    return F(power) * F(0.693147181) + ratio * series
