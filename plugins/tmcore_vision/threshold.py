"""Adaptive Gaussian thresholds."""

import numpy as np
from pydantic import Field, field_validator

from tmcore import Array, Bits, Feature
from tmcore_vision.images import FeatureGrid, ImageEncoder, ImageSettings


class AdaptiveThresholdSettings(ImageSettings):
    block: int = Field(11, ge=3, le=255, description="The side of a pixel's surroundings; odd.")
    offset: int = Field(2, ge=-255, le=255, description="Taken off the surroundings' mean, out of 255.")

    @field_validator("block")
    @classmethod
    def _odd(cls, block: int) -> int:
        if block % 2 == 0:
            raise ValueError(f"got {block}, but a block needs a centre. Use {block - 1} or {block + 1}.")
        return block


class AdaptiveThreshold(ImageEncoder[AdaptiveThresholdSettings]):
    """One bit for each channel of each pixel: whether it exceeds the Gaussian mean of its surroundings."""

    def encode(self, pixels: Array) -> Bits:
        from tmcore_vision.threshold_kernel import exceed_surroundings

        radius = self.settings.block // 2
        sigma = 0.3 * (radius - 1) + 0.8  # OpenCV's choice
        weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
        bits = np.empty(pixels.shape, np.bool_)
        exceed_surroundings(pixels, (weights / weights.sum()).astype(np.float32), self.settings.offset, bits)
        return bits

    def features(self) -> FeatureGrid:
        return FeatureGrid(
            tuple(self.shape), lambda *pixel: Feature(f"{self.pixel_name(*pixel)} is locally bright")
        )
