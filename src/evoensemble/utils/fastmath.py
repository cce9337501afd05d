"""Float32 functions for kernels. Unlike the C library's, these let the loop around them vectorise."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from evoensemble.utils.compiled import kernel

F = np.float32
"""Wrap each constant of a kernel in it: a bare Python number would turn a whole loop into float64."""

LOG2_OF_E = 1.442695041
LOG_OF_2 = 0.693147181
LARGEST_EXPONENT = 100
# A float32 holds its exponent, plus a bias, above the bits of its mantissa.
MANTISSA_BITS = 23
EXPONENT_BIAS = 127
BITS_OF_ROOT_OF_HALF = 0x3F3504F3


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
    """The exponential, with a relative error below 1e-5, and held between 2**-100 and 2**100."""
    exponent = min(max(value * F(LOG2_OF_E), F(-LARGEST_EXPONENT)), F(LARGEST_EXPONENT))
    whole = np.floor(exponent + F(0.5))
    fraction = exponent - whole
    # A polynomial that is fitted to 2**fraction between -1/2 and 1/2, in Horner's form.
    high_terms = F(0.055503324) + fraction * (F(0.009618437) + fraction * (F(0.001339887) + fraction * F(0.000153534)))
    two_to_fraction = F(1) + fraction * (F(0.693147203) + fraction * (F(0.240226479) + fraction * high_terms))
    two_to_whole = np.int32((np.int32(whole) + EXPONENT_BIAS) << MANTISSA_BITS).view(np.float32)
    return two_to_fraction * two_to_whole


@kernel(inline="always")
def log(value: np.float32) -> np.float32:
    """The natural logarithm of a positive, normal number."""
    # value = factor * 2**exponent, with a factor between the roots of 1/2 and of 2.
    bits = F(value).view(np.int32)
    exponent = np.int32((bits - BITS_OF_ROOT_OF_HALF) >> MANTISSA_BITS)
    factor = np.int32(bits - (exponent << MANTISSA_BITS)).view(np.float32)
    # log(factor) = 2 artanh(ratio), whose series converges quickly.
    ratio = (factor - F(1)) / (factor + F(1))
    square = ratio * ratio
    series = F(2) + square * (F(2 / 3) + square * (F(2 / 5) + square * F(2 / 7)))
    return F(exponent) * F(LOG_OF_2) + ratio * series
