"""HoG, compiled. Exactly rounded arithmetic in a fixed order gives every machine the same bits."""

import numpy as np

from tmcore import Array, Bits, kernel

_F = np.float32
_ROOTS = np.sqrt(np.arange(256, dtype=_F))
_CLIP = _F(0.2)


@kernel
def mark_strong_gradients(
    images: Array, weights: Array, top: int, left: int, threshold: float, out: Bits
) -> None:
    """Fill ``out``, shaped (images, blocks down, blocks across, cells down, cells across, bins).

    A pixel's weight in a cell is a product of two rows of ``weights``, so the two axes are pooled in turn.
    """
    count, height, width, channels = images.shape
    _, down, across, block, _, bins = out.shape
    side = weights.shape[1]
    cell, strip = side // block, block * bins
    marks = out.reshape(count, down, across, block, strip)
    roots = np.empty((channels, height + 2, width + 2), _F)
    gradient = np.empty((3, width), _F)
    shares, first_bin = np.empty((2, width), _F), np.empty(width, np.uint32)
    rows = np.empty((height, across * strip), _F)
    blocks = np.empty((block, across * strip), _F)
    for image in range(count):
        _mirrored_roots(images[image], roots)
        rows[:] = 0
        for y in range(height):
            _strongest_gradients(roots, y, gradient)
            _split_between_bins(gradient, bins, first_bin, shares)
            _pool_row(first_bin[left:], shares[0, left:], shares[1, left:], weights, across, bins, rows[y])
        for block_row in range(down):
            blocks[:] = 0
            for part in range(block):
                for offset in range(side):
                    weight = weights[part, offset]
                    if weight > 0:
                        y = top + block_row * cell + offset
                        for k in range(across * strip):
                            blocks[part, k] += weight * rows[y, k]
            _normalise(blocks.reshape(block, across, strip), threshold, marks[image, block_row])


@kernel
def _mirrored_roots(image: Array, roots: Array) -> None:
    """Square-root gamma, in planes with a border of one pixel that mirrors the image about its edge."""
    height, width, channels = image.shape
    for channel in range(channels):
        for y in range(height + 2):
            source = min(1, height - 1) if y == 0 else max(height - 2, 0) if y > height else y - 1
            row = roots[channel, y]
            for x in range(width):
                row[x + 1] = _ROOTS[image[source, x, channel]]
            row[0], row[width + 1] = row[min(2, width)], row[max(width - 1, 1)]


@kernel
def _strongest_gradients(roots: Array, y: int, gradient: Array) -> None:
    """For one row: dx, dy and squared length in the channel where that is largest; the last of equals."""
    across, down, energy = gradient[0], gradient[1], gradient[2]
    energy[:] = 0
    for plane in roots:
        above, row, below = plane[y], plane[y + 1], plane[y + 2]
        for x in range(len(energy)):
            dx, dy = row[x + 2] - row[x], below[x + 1] - above[x + 1]
            squared = dx * dx + dy * dy
            stronger = squared >= energy[x]
            across[x] = dx if stronger else across[x]
            down[x] = dy if stronger else down[x]
            energy[x] = squared if stronger else energy[x]


@kernel(error_model="numpy")
def _split_between_bins(gradient: Array, bins: int, first_bin: Array, shares: Array) -> None:
    """Divide each gradient's length between the two bins nearest to its direction."""
    for x in range(len(first_bin)):
        dx, dy, length = gradient[0, x], gradient[1, x], np.sqrt(gradient[2, x])
        # Abramowitz and Stegun 4.4.47, since the C library's arctangent differs between machines.
        t = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + _F(1e-20))
        u = t * t
        angle = t * (
            _F(0.999866) + u * (_F(-0.3302995) + u * (_F(0.180141) + u * (_F(-0.085133) + u * _F(0.0208351))))
        )
        angle = _F(np.pi / 2) - angle if abs(dy) > abs(dx) else angle
        angle = _F(np.pi) - angle if dx < 0 else angle
        angle = _F(2 * np.pi) - angle if dy < 0 else angle
        position = angle * _F(bins / (2 * np.pi)) - _F(0.5)
        lower = np.floor(position)
        first_bin[x] = np.int32(_F(bins - 1) if lower < 0 else lower)
        shares[1, x] = length * (position - lower)
        shares[0, x] = length - shares[1, x]


@kernel
def _pool_row(
    first_bin: Array, first: Array, second: Array, weights: Array, across: int, bins: int, out: Array
) -> None:
    """Add one row of pixels to the histograms ``out``, ordered by block, cell and bin."""
    block, side = weights.shape
    cell = side // block
    for part in range(block):
        for offset in range(side):
            weight = weights[part, offset]
            if weight > 0:
                for column in range(across):
                    x, start = np.uint32(column * cell + offset), np.uint32((column * block + part) * bins)
                    lower = np.uint32(first_bin[x])
                    upper = np.uint32(0 if lower + 1 == bins else lower + 1)
                    out[start + lower] += weight * first[x]
                    out[start + upper] += weight * second[x]


@kernel(error_model="numpy")
def _normalise(blocks: Array, threshold: float, marks: Bits) -> None:
    """L2-Hys on a row of blocks, shaped (cells down, blocks, values), then the threshold."""
    block, across, strip = blocks.shape
    for column in range(across):
        scale = _F(1) / (_length(blocks, column) + _F(0.1) * _F(block * strip))
        for part in range(block):
            for k in range(strip):
                blocks[part, column, k] = min(blocks[part, column, k] * scale, _CLIP)
        least = threshold * (_length(blocks, column) + _F(1e-3))
        for part in range(block):
            for k in range(strip):
                marks[column, part, k] = blocks[part, column, k] >= least


@kernel
def _length(blocks: Array, column: int) -> np.float32:
    """A block's Euclidean length."""
    even = odd = _F(0)  # two chains of additions run side by side
    for part in range(blocks.shape[0]):
        for k in range(blocks.shape[2]):
            even, odd = odd, even + blocks[part, column, k] * blocks[part, column, k]
    return _F(np.sqrt(even + odd))
