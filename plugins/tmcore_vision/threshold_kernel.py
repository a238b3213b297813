"""The adaptive threshold, compiled. Sums keep their order, so every instruction set gives the same bits."""

import numpy as np

from tmcore import Array, Bits, kernel


@kernel
def exceed_surroundings(images: Array, weights: Array, offset: int, out: Bits) -> None:
    """Mark the values above their rounded, blurred surroundings less ``offset``. Edge pixels repeat."""
    count, height, width, channels = images.shape
    radius, length = len(weights) // 2, width * channels
    rows, marks = images.reshape(count, height, length), out.reshape(count, height, length)
    margin = radius * channels
    padded = np.empty(length + 2 * margin, np.float32)
    inner = padded[margin : margin + length]
    mean = np.empty(length, np.float32)
    for image in range(count):
        for y in range(height):
            inner[:] = 0
            for tap in range(len(weights)):
                source, weight = rows[image, min(max(y + tap - radius, 0), height - 1)], weights[tap]
                for k in range(length):
                    inner[k] += weight * np.float32(source[k])
            for k in range(margin):
                padded[margin - 1 - k] = padded[margin - 1 - k + channels]
                padded[margin + length + k] = padded[margin + length + k - channels]
            mean[:] = 0
            for tap in range(len(weights)):
                shifted, weight = padded[tap * channels :], weights[tap]
                for k in range(length):
                    mean[k] += weight * shifted[k]
            for k in range(length):
                marks[image, y, k] = np.float32(rows[image, y, k]) > np.rint(mean[k]) - np.float32(offset)
