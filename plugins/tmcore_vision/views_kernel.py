"""Views, compiled. Positions are fixed-point numbers, so every machine gives the same bytes."""

import numpy as np

from tmcore import Array, kernel

_BITS = 20
ONE = 1 << _BITS
_U = np.uint64  # unsigned indices spare numba's test for negative ones


@kernel
def resample(images: Array, moves: Array, out: Array) -> None:
    """A row of ``moves`` is: mirrored, cosine / zoom and sine / zoom in units of ``ONE``, down, right."""
    count, height, width, channels = images.shape
    size = height * width * channels
    sources, targets = images.reshape(count, size), out.reshape(count, size)
    for image in range(count):
        if moves[image, 1] == ONE and moves[image, 2] == 0:
            _copy(sources[image], height, width, channels, moves[image], targets[image])
        else:
            _interpolate(sources[image], height, width, channels, moves[image], targets[image])


@kernel
def _copy(source: Array, height: int, width: int, channels: int, move: Array, out: Array) -> None:
    mirrored, _, _, down, right = move
    length = width * channels
    offsets = np.empty(length, np.uint32)
    for x in range(width):
        column = min(max(x - right, 0), width - 1)
        for channel in range(channels):
            offsets[x * channels + channel] = (
                width - 1 - column if mirrored else column
            ) * channels + channel
    for y in range(height):
        start = min(max(y - down, 0), height - 1) * length
        for k in range(length):
            out[_U(y * length + k)] = source[_U(start + offsets[k])]


@kernel
def _interpolate(source: Array, height: int, width: int, channels: int, move: Array, out: Array) -> None:
    mirrored, cosine, sine, down, right = move
    last_row, last_column, sign = (height - 1) * ONE, (width - 1) * ONE, -1 if mirrored else 1
    for y in range(height):
        dy, dx = 2 * (y - down) - (height - 1), -2 * right - (width - 1)  # half pixels from the centre
        first_v = (last_row + sine * dx + cosine * dy) >> 1
        first_u = (last_column + sign * (cosine * dx - sine * dy)) >> 1
        for x in range(width):
            v = min(max(first_v + sine * x, 0), last_row)
            u = min(max(first_u + sign * cosine * x, 0), last_column)
            lower, later = v & (ONE - 1), u & (ONE - 1)
            corner = ((v >> _BITS) * width + (u >> _BITS)) * channels
            below, beside = width * channels if lower else 0, channels if later else 0
            for channel in range(channels):
                at = corner + channel
                top = source[_U(at)] * (ONE - later) + source[_U(at + beside)] * later
                bottom = source[_U(at + below)] * (ONE - later) + source[_U(at + below + beside)] * later
                mixed = top * (ONE - lower) + bottom * lower
                out[_U((y * width + x) * channels + channel)] = (mixed + ONE * ONE // 2) >> (2 * _BITS)
