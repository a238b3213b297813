"""Otsu's threshold and the adaptive thermometer, compiled."""

import math

import numpy as np

from tmcore import Array, Bits, kernel

_SPREADS = (0.7, 0.7, 1.4)


@kernel
def mark_brighter_group(images: Array, out: Bits) -> None:
    """Split at the lowest level that maximises the variance between the two groups."""
    count, height, width, channels = images.shape
    values, marks = (
        images.reshape(count, height * width, channels),
        out.reshape(count, height * width, channels),
    )
    below = np.empty((257, 3), np.int64)
    for image in range(count):
        for channel in range(channels):
            _accumulate(values[image], channel, below)
            pixels, total, best, cut = below[256, 0], below[256, 1], 0.0, 0
            for level in range(255):
                darker = below[level + 1, 0]
                if below[level, 0] < darker < pixels:
                    gap = float(total * darker - below[level + 1, 1] * pixels)
                    variance = gap * gap / (darker * (pixels - darker))
                    if variance > best:
                        best, cut = variance, level
            for at in range(height * width):
                marks[image, at, channel] = values[image, at, channel] > cut


@kernel
def mark_own_levels(images: Array, out: Array) -> None:
    """Fill ``out``, whose words hold a value's eight bits, one to a byte."""
    count, height, width, channels = images.shape
    values, words = (
        images.reshape(count, height * width, channels),
        out.reshape(count, height * width, channels),
    )
    below, levels, codes = np.empty((257, 3), np.int64), np.empty(8), np.empty(256, np.uint64)
    for image in range(count):
        for channel in range(channels):
            _accumulate(values[image], channel, below)
            _find_levels(below, levels)
            codes[:] = 0
            for level in levels:  # each level reached adds a bit, so they need no sorting
                for value in range(max(math.ceil(level), 0), 256):
                    codes[np.uint64(value)] = codes[np.uint64(value)] << np.uint64(8) | np.uint64(1)
            for at in range(height * width):
                words[image, at, channel] = codes[values[image, at, channel]]


@kernel
def _accumulate(values: Array, channel: int, below: Array) -> None:
    """For each level, the number, the sum and the sum of squares of the values below it."""
    below[:] = 0
    for at in range(len(values)):
        below[values[at, channel] + 1, 0] += 1
    count = total = squares = 0
    for level in range(256):
        found = below[level + 1, 0]
        count, total, squares = count + found, total + found * level, squares + found * level * level
        below[level + 1, 0], below[level + 1, 1], below[level + 1, 2] = count, total, squares


@kernel
def _find_levels(below: Array, levels: Array) -> None:
    """Take the means of both tails of a range, narrow the range to what lies between them, and repeat."""
    low, high, mean = 0.0, 255.0, 0.0
    for step, spread in enumerate(_SPREADS):
        mean, deviation = _moments(below, low, high)
        lower, upper = mean - spread * deviation, mean + spread * deviation
        levels[2 * step], levels[2 * step + 1] = _level(below, low, lower), _level(below, upper, high)
        low, high = lower + 1, upper - 1
    levels[6], levels[7] = _level(below, low, mean), _level(below, mean + 1, high)


@kernel
def _level(below: Array, low: float, high: float) -> float:
    return -1.0 if low > high else float(_moments(below, low, high)[0])


@kernel
def _moments(below: Array, low: float, high: float) -> tuple[float, float]:
    """The mean and deviation of the values in a range. If it has none, its middle and zero."""
    start, stop = min(max(math.ceil(low), 0), 256), min(max(math.floor(high) + 1, 0), 256)
    count = below[stop, 0] - below[start, 0]
    if count <= 0:
        return (low + high) / 2, 0.0
    mean = (below[stop, 1] - below[start, 1]) / count
    return mean, math.sqrt(max((below[stop, 2] - below[start, 2]) / count - mean * mean, 0.0))
