"""The image encoders' definitions, one pixel at a time."""

import itertools
import math

import numpy as np


def thermometer(image, levels):
    return np.array(
        [
            [[v >= (z + 1) * 255 / (levels + 1) for v in pixel for z in range(levels)] for pixel in row]
            for row in image
        ]
    )


def gaussian_mean(image, block):
    radius = block // 2
    offsets = np.arange(-radius, radius + 1)
    weights = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * (0.3 * (radius - 1) + 0.8) ** 2))
    padded = np.pad(image, ((radius, radius), (radius, radius), (0, 0)), mode="edge")
    mean = np.empty(image.shape)
    for y, x, channel in np.ndindex(image.shape):
        mean[y, x, channel] = np.average(padded[y : y + block, x : x + block, channel], weights=weights)
    return mean


def hog(image, cell, block, bins):
    height, width, _ = image.shape
    cell = min(cell, height, width)
    block = min(block, height // cell, width // cell)
    side = cell * block
    roots = np.pad(np.sqrt(image.astype(float)), ((1, 1), (1, 1), (0, 0)), mode="reflect")
    votes = np.zeros((height, width, bins))
    for y, x in np.ndindex(height, width):
        dxs, dys = roots[y + 1, x + 2] - roots[y + 1, x], roots[y + 2, x + 1] - roots[y, x + 1]
        dx, dy = max(zip(dxs[::-1], dys[::-1], strict=True), key=lambda pair: math.hypot(*pair))
        position = math.atan2(dy, dx) / (2 * math.pi) * bins - 0.5
        for nearest in (math.floor(position), math.floor(position) + 1):
            votes[y, x, nearest % bins] += math.hypot(dx, dy) * (1 - abs(position - nearest))
    values = []
    tops, lefts = (range(length % cell // 2, length - side + 1, cell) for length in (height, width))
    for top, left in itertools.product(tops, lefts):
        histogram = np.zeros((block, block, bins))
        for y, x, down, across in np.ndindex(side, side, block, block):
            share = max(0, 1 - abs((y + 0.5) / cell - 0.5 - down)) * max(
                0, 1 - abs((x + 0.5) / cell - 0.5 - across)
            )
            if share:
                window = math.exp(-((y - side / 2) ** 2 + (x - side / 2) ** 2) / (2 * (side / 4) ** 2))
                histogram[down, across] += share * window * votes[top + y, left + x]
        clipped = np.minimum(histogram / (np.linalg.norm(histogram) + 0.1 * histogram.size), 0.2)
        values.append(clipped / (np.linalg.norm(clipped) + 1e-3))
    return np.ravel(values)
