import numpy as np
import pytest
from scipy import ndimage

import tmcore

every_encoder = pytest.mark.parametrize("name", ["hog", "adaptive-threshold", "color-thermometer"])


def smooth_images(*shape):
    noise = ndimage.uniform_filter(np.random.default_rng(0).random(shape), 2, axes=(1, 2))
    return np.rint(255 * (noise - noise.min()) / np.ptp(noise)).astype(np.uint8)


def fitted(name, x, **settings):
    encoder = tmcore.build("encoders", {"type": name, **settings})
    encoder.fit(x, np.zeros(len(x)))
    return encoder


def encoded(name, x, **settings):
    return fitted(name, x, **settings).transform(x)
