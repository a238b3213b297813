"""Canny's edges, compiled, in integers. Planes have a border of one pixel, so neighbours need no tests."""

import numpy as np

from tmcore import Array, Bits, kernel

_TAN_22_5 = 13573
"""In units of 2⁻¹⁵."""
_NONE, _WEAK, _EDGE = 0, 1, 2


@kernel
def mark_edges(images: Array, low: int, high: int, out: Bits) -> None:
    count, height, width, channels = images.shape
    shape = (height + 2, width + 2)
    plane, blurred = np.empty(shape, np.int16), np.empty(shape, np.int16)
    across, down, strength = np.empty(shape, np.int16), np.empty(shape, np.int16), np.zeros(shape, np.int16)
    marks, pending = np.zeros(shape, np.uint8), np.empty(height * width, np.int64)
    for image in range(count):
        for channel in range(channels):
            for y in range(height):
                for x in range(width):
                    plane[y + 1, x + 1] = images[image, y, x, channel]
            _fill_border(plane, 1)
            _blur(plane, blurred)
            _fill_border(blurred, 0)
            _sobel(blurred, across, down, strength)
            strong = _mark_ridges(across, down, strength, low, high, marks, pending)
            _follow_ridges(marks.reshape(marks.size), width + 2, pending, strong)
            for y in range(height):
                for x in range(width):
                    out[image, y, x, channel] = marks[y + 1, x + 1] == _EDGE


@kernel
def _fill_border(plane: Array, depth: int) -> None:
    """Copy the pixels that lie ``depth`` inside the edge: 0 repeats it, and 1 mirrors about it."""
    height, width = plane.shape[0] - 2, plane.shape[1] - 2
    for y in range(1, height + 1):
        plane[y, 0], plane[y, width + 1] = plane[y, min(1 + depth, width)], plane[y, max(width - depth, 1)]
    for x in range(width + 2):
        plane[0, x], plane[height + 1, x] = plane[min(1 + depth, height), x], plane[max(height - depth, 1), x]


@kernel
def _blur(plane: Array, out: Array) -> None:
    for y in range(plane.shape[0] - 2):
        for x in range(plane.shape[1] - 2):
            above = plane[y, x] + 2 * plane[y, x + 1] + plane[y, x + 2]
            level = plane[y + 1, x] + 2 * plane[y + 1, x + 1] + plane[y + 1, x + 2]
            below = plane[y + 2, x] + 2 * plane[y + 2, x + 1] + plane[y + 2, x + 2]
            out[y + 1, x + 1] = (above + 2 * level + below + 8) >> 4


@kernel
def _sobel(plane: Array, across: Array, down: Array, strength: Array) -> None:
    for y in range(plane.shape[0] - 2):
        for x in range(plane.shape[1] - 2):
            falling, rising = plane[y + 2, x + 2] - plane[y, x], plane[y, x + 2] - plane[y + 2, x]
            dx = falling + rising + 2 * (plane[y + 1, x + 2] - plane[y + 1, x])
            dy = falling - rising + 2 * (plane[y + 2, x + 1] - plane[y, x + 1])
            across[y + 1, x + 1], down[y + 1, x + 1], strength[y + 1, x + 1] = dx, dy, abs(dx) + abs(dy)


@kernel
def _mark_ridges(
    across: Array, down: Array, strength: Array, low: int, high: int, marks: Array, pending: Array
) -> int:
    """Mark the maxima along the gradient. The strong ones are listed in ``pending``, and counted."""
    strong = 0
    for y in range(1, marks.shape[0] - 1):
        for x in range(1, marks.shape[1] - 1):
            marks[y, x], here = _NONE, strength[y, x]
            if here <= low:
                continue
            dx, dy = across[y, x], down[y, x]
            if abs(dy) << 15 < abs(dx) * _TAN_22_5:
                peak = here > strength[y, x - 1] and here >= strength[y, x + 1]
            elif abs(dy) << 15 > abs(dx) * (_TAN_22_5 + (2 << 15)):
                peak = here > strength[y - 1, x] and here >= strength[y + 1, x]
            else:
                side = 1 if dx * dy > 0 else -1
                peak = here > strength[y - 1, x - side] and here > strength[y + 1, x + side]
            if peak and here > high:
                marks[y, x], pending[strong] = _EDGE, y * marks.shape[1] + x
                strong += 1
            elif peak:
                marks[y, x] = _WEAK
    return strong


@kernel
def _follow_ridges(marks: Array, stride: int, pending: Array, waiting: int) -> None:
    """Make an edge of each weak mark that touches one. A pixel is listed at most once."""
    while waiting:
        waiting -= 1
        centre = pending[waiting]
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                at = centre + dy * stride + dx
                if marks[at] == _WEAK:
                    marks[at], pending[waiting] = _EDGE, at
                    waiting += 1
