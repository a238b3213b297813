"""Opponent colours, shrinking and pooling, compiled."""

import numpy as np

from tmcore import Array, kernel

_U = np.uint64  # unsigned indices spare numba's test for negative ones


@kernel
def oppose_colours(images: Array, levels: Array, out: Array) -> None:
    """``levels`` holds the byte for each difference from −255 to 255, in steps of a half."""
    pixels, opposed = images.reshape(images.size // 3, 3), out.reshape(images.size // 3, 3)
    for at in range(len(pixels)):
        red, green, blue = np.int64(pixels[at, 0]), np.int64(pixels[at, 1]), np.int64(pixels[at, 2])
        opposed[at, 0] = (red + green + blue + 1) // 3
        opposed[at, 1] = levels[_U(510 + 2 * (red - green))]
        opposed[at, 2] = levels[_U(510 + 2 * blue - red - green)]


@kernel
def average_cells(images: Array, side: int, out: Array) -> None:
    """Each cell's mean, with halves rounded up."""
    count, height, width, channels = images.shape
    for image in range(count):
        for row in range(out.shape[1]):
            for column in range(out.shape[2]):
                down, across = min(side, height - row * side), min(side, width - column * side)
                for channel in range(channels):
                    total = down * across // 2
                    for y in range(down):
                        for x in range(across):
                            total += images[image, _U(row * side + y), _U(column * side + x), channel]
                    out[image, row, column, channel] = np.uint32(total) // np.uint32(down * across)


@kernel
def merge_cells(planes: Array, side: int, out: Array) -> None:
    """OR each cell's bytes into ``out``, which starts as zeros."""
    count, height, width, channels = planes.shape
    for image in range(count):
        for y in range(height):
            for x in range(width):
                source, cell = planes[image, y, x], out[image, y // side, x // side]
                for channel in range(channels):
                    cell[channel] |= source[channel]
