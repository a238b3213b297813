"""Comparisons with a pixel's surroundings. Sums keep their order, so every machine gives the same result."""

import numpy as np

from tmcore import Array, Bits, kernel

_F = np.float32


@kernel
def exceed_surroundings(images: Array, weights: Array, offset: int, out: Bits) -> None:
    """Mark the values above their rounded, blurred surroundings less ``offset``."""
    count, height, width, channels = images.shape
    length = width * channels
    rows, marks = images.reshape(count, height, length), out.reshape(count, height, length)
    mean = np.empty((height, length), _F)
    for image in range(count):
        _blur(rows[image], channels, weights, mean)
        for y in range(height):
            for k in range(length):
                marks[image, y, k] = _F(rows[image, y, k]) > np.rint(mean[y, k]) - _F(offset)


@kernel(error_model="numpy")
def normalise_contrast(images: Array, weights: Array, floor: float, gain: float, out: Array) -> None:
    """128 + gain × each value's difference from its surroundings / (their deviation + floor), as bytes."""
    count, height, width, channels = images.shape
    length = width * channels
    rows, levels = images.reshape(count, height, length), out.reshape(count, height, length)
    difference, squares = np.empty((height, length), _F), np.empty((height, length), _F)
    variance = np.empty((height, length), _F)
    for image in range(count):
        _blur(rows[image], channels, weights, difference)
        for y in range(height):
            for k in range(length):
                difference[y, k] = _F(rows[image, y, k]) - difference[y, k]
                squares[y, k] = difference[y, k] * difference[y, k]
        _blur(squares, channels, weights, variance)
        for y in range(height):
            for k in range(length):
                level = _F(128.5) + _F(gain) * difference[y, k] / (np.sqrt(variance[y, k]) + _F(floor))
                levels[image, y, k] = np.int32(min(max(level, _F(0)), _F(255)))


@kernel
def _blur(rows: Array, channels: int, weights: Array, out: Array) -> None:
    """Weight both axes of one image, whose rows hold their channels in turn. Edge pixels repeat."""
    height, length = rows.shape
    radius = len(weights) // 2
    margin = radius * channels
    padded = np.empty(length + 2 * margin, _F)
    inner = padded[margin : margin + length]
    for y in range(height):
        inner[:] = 0
        for tap in range(len(weights)):
            source, weight = rows[min(max(y + tap - radius, 0), height - 1)], weights[tap]
            for k in range(length):
                inner[k] += weight * _F(source[k])
        for k in range(margin):
            padded[margin - 1 - k] = padded[margin - 1 - k + channels]
            padded[margin + length + k] = padded[margin + length + k - channels]
        mean = out[y]
        mean[:] = 0
        for tap in range(len(weights)):
            shifted, weight = padded[tap * channels :], weights[tap]
            for k in range(length):
                mean[k] += weight * shifted[k]
