"""An encoder."""

import numpy as np
from pydantic import Field

from tmcore import DataError, Encoder, Feature, Settings


class BandsSettings(Settings):
    bands: int = Field(4, ge=2, le=256, description="Bits for each number.")


class Bands(Encoder[BandsSettings]):
    """Cut each number's training range into equal bands, and set the bit of the band that it lies in."""

    def fit(self, x, y):
        values = _matrix(x)
        edges = np.linspace(values.min(axis=0), values.max(axis=0), self.settings.bands + 1, axis=1)
        self.cuts = edges[:, 1:-1]

    def transform(self, x):
        band = (_matrix(x)[:, :, None] > self.cuts).sum(axis=2)
        return np.eye(self.settings.bands, dtype=bool)[band].reshape(len(x), -1)

    def features(self):
        return [
            Feature(f"{low:.4g} < x{i} <= {high:.4g}")
            for i, cuts in enumerate(self.cuts)
            for low, high in zip([-np.inf, *cuts], [*cuts, np.inf], strict=True)
        ]

    def set_state(self, state):
        if np.shape(state["cuts"])[1:] != (self.settings.bands - 1,):
            raise ValueError("the cuts do not fit the number of bands")
        super().set_state(state)


def _matrix(x):
    try:
        return np.asarray(x, np.float64).reshape(len(x), -1)
    except (TypeError, ValueError):
        raise DataError("The encoder 'bands' reads numbers only.") from None
