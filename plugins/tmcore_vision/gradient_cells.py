"""Histograms of gradients that keep their grid, so that a convolutional machine can slide over them."""

import numpy as np
from pydantic import Field

from tmcore import Array
from tmcore_vision.responses import ResponseEncoder, ResponseSettings


class GradientCellsSettings(ResponseSettings):
    bins: int = Field(16, ge=2, le=72, description="Directions, over the full circle.")
    window: int = Field(4, ge=1, le=64, description="The side of the square that gradients are pooled over.")


class GradientCells(ResponseEncoder[GradientCellsSettings]):
    """Bits for the strong directions of gradient in each window, relative to its neighbours, and its colour."""

    def response_names(self) -> list[str]:
        return [f"gradient of {360 * k / self.settings.bins:.0f}°" for k in range(self.settings.bins)]

    def pool_responses(self, pixels: Array, pooled: Array) -> None:
        from tmcore_vision.gradient_cells_kernel import pool_gradients

        angles = 2 * np.pi * np.arange(self.settings.bins) / self.settings.bins
        # Rounded, since the last digits of a sine differ between machines.
        directions = np.round([np.cos(angles), np.sin(angles)], 5).astype(np.float32)
        by_max = self.settings.pooling == "max"
        pool_gradients(pixels, directions, self._window, self.settings.stride, by_max, pooled)
