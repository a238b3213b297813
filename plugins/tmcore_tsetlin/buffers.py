"""Arrays laid out for the kernels."""

import math

import numpy as np
from numpy.typing import DTypeLike

from tmcore import Array


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An uninitialised array that starts on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
