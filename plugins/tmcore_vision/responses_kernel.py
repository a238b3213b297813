"""Pool responses over windows, and cut them into levels."""

import numpy as np

from tmcore import Array, kernel


@kernel(inline="always")
def _merge(total: Array, more: Array, by_max: bool) -> None:
    if by_max:
        for k in range(len(total)):
            total[k] = max(total[k], more[k])
    else:
        for k in range(len(total)):
            total[k] += more[k]


@kernel(_nrt=False)
def pool_row(responses: Array, lanes: int, top: int, window: int, by_max: bool, work: Array) -> None:
    """Put in ``work[1]`` the windows that start at each column of row ``top``.

    Each row of ``responses`` and of ``work`` has ``lanes`` numbers to a column, none negative.
    """
    columns, windows = work[0], work[1]
    for k in range(len(columns)):
        columns[k] = windows[k] = 0
    for row in range(top, top + window):
        _merge(columns, responses[row], by_max)
    for column in range(window):
        _merge(windows[: len(columns) - column * lanes], columns[column * lanes :], by_max)


@kernel(_nrt=False)
def mark_levels(values: Array, cuts: Array, bits: Array, first: int) -> None:
    """For (cells, values) and (levels, values), set each cell's bits from ``first`` on, level by level."""
    for cell in range(len(values)):
        row = values[cell]
        for level in range(len(cuts)):
            out, cut = bits[cell, first + level * len(row) :], cuts[level]
            for k in range(len(row)):
                out[k] = row[k] > cut[k]


@kernel(_nrt=False)
def mean_colors(pixels: Array, margin: int, window: int, stride: int, means: Array) -> None:
    for image, row, column in np.ndindex(means.shape[:3]):
        out, top, left = means[image, row, column], margin + row * stride, margin + column * stride
        for channel in range(len(out)):
            total = 0
            for down in range(window):
                for right in range(window):
                    total += pixels[image, top + down, left + right, channel]
            out[channel] = total / window**2
        if len(out) == 3:
            out[0], out[1], out[2] = out[0] + out[1] + out[2], out[0] - out[1], out[0] + out[1] - 2 * out[2]
