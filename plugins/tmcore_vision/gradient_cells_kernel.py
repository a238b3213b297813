"""Pool gradients by their direction."""

import numpy as np

from tmcore import Array, kernel
from tmcore_vision.responses_kernel import pool_row

_ROOTS = np.sqrt(np.arange(256, dtype=np.float32))
_FLOOR = 0.04


@kernel(_nrt=False, error_model="numpy")
def _by_direction(image: Array, directions: Array, strengths: Array) -> None:
    """The gradient of each pixel's steepest channel, shared between the directions within a step of it."""
    height, width, channels = image.shape
    cosines, sines = directions[0], directions[1]
    near = cosines[1]
    for row in range(height):
        above, here, below = image[max(row - 1, 0)], image[row], image[min(row + 1, height - 1)]
        for column in range(width):
            left, right = max(column - 1, 0), min(column + 1, width - 1)
            across = down = square = np.float32(0)
            for channel in range(channels):
                a = _ROOTS[here[right, channel]] - _ROOTS[here[left, channel]]
                b = _ROOTS[below[column, channel]] - _ROOTS[above[column, channel]]
                steeper = a * a + b * b > square
                across, down = a if steeper else across, b if steeper else down
                square = across * across + down * down
            least, out = near * np.sqrt(square), strengths[row, column]
            for k in range(len(out)):
                out[k] = max(across * cosines[k] + down * sines[k] - least, np.float32(0))


@kernel(_nrt=False, error_model="numpy")
def _normalise(cells: Array, scale: float, energies: Array) -> None:
    """Divide each cell by the root mean energy of the 3 × 3 cells around it."""
    rows, columns, bins = cells.shape
    for row, column in np.ndindex(rows, columns):
        energy = np.float32(0)
        for value in cells[row, column]:
            energy += value * value
        energies[row, column] = energy
    for row, column in np.ndindex(rows, columns):
        total = 0.0
        for down in range(row - 1, row + 2):
            for right in range(column - 1, column + 2):
                total += energies[min(max(down, 0), rows - 1), min(max(right, 0), columns - 1)]
        factor, cell = np.float32(scale / np.sqrt(total * scale**2 / 9 + _FLOOR)), cells[row, column]
        for k in range(bins):
            cell[k] *= factor


@kernel
def pool_gradients(
    pixels: Array, directions: Array, window: int, stride: int, by_max: bool, pooled: Array
) -> None:
    _, height, width, _ = pixels.shape
    _, rows, columns, bins = pooled.shape
    strengths, energies = np.empty((height, width, bins), np.float32), np.empty((rows, columns), np.float32)
    work, scale = (
        np.empty((2, width * bins), np.float32),
        1 / (1 - directions[0, 1]) / (1 if by_max else window**2),
    )
    for image in range(len(pixels)):
        _by_direction(pixels[image], directions, strengths)
        cells, windows = pooled[image], work[1]
        for row in range(rows):
            pool_row(strengths.reshape(height, -1), bins, row * stride, window, by_max, work)
            for column in range(columns):
                for k in range(bins):
                    cells[row, column, k] = windows[column * stride * bins + k]
        _normalise(cells, scale, energies)
