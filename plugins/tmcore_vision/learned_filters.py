"""Filters that are learned from the training images, with no labels."""

import math

import numpy as np
from pydantic import Field
from scipy import sparse

from tmcore import Array, DataError, Floats, Rows, State
from tmcore_vision.responses import ResponseEncoder, ResponseSettings

_SAMPLED_PIXELS = 1 << 22
_PATCHES = 30_000
_ROUNDS = 10
_MOST_TAPS = 1024
_LARGEST_UNIT = float(np.finfo(np.float32).max)
_TOTAL_WEIGHT = 30_000
"""Whole weights whose sizes add up to about this give exact sums of bytes in single precision."""


class LearnedFiltersSettings(ResponseSettings):
    filters: int = Field(32, ge=1, le=1024, description="Each gives two responses: itself and its negative.")
    side: int = Field(4, ge=2, le=16, description="The side of a filter in pixels.")
    contrast_floor: float = Field(
        15.0, ge=0.1, le=1000, description="Patches are scaled to one contrast, unless it is far under this."
    )
    whitening: float = Field(
        0.05,
        ge=1e-4,
        le=1000,
        description="Added to each variance before whitening. Less gives finer filters.",
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Members with other seeds learn other filters.")


class LearnedFilters(ResponseEncoder[LearnedFiltersSettings]):
    """Bits for where the image resembles patches that k-means found in the whitened training images."""

    weights: Array
    """``int16``, (filters, side, side, channels). Each filter adds up to zero."""
    unit: float
    """The response to a weight of 1."""
    _blocks: tuple[Array, Array] | None = None
    """The weights, and the same as the kernel reads them."""

    @property
    def reach(self) -> int:
        return min(self.settings.side, *self.shape[:2])

    def learn(self, x: Rows) -> None:
        side, settings, stream = self.reach, self.settings, np.random.RandomState(self.settings.seed)
        if side**2 * self.shape[2] > _MOST_TAPS:
            raise DataError(
                f"A filter of {side}×{side} on {self.shape[2]} channels has over {_MOST_TAPS} weights. Lower 'side'."
            )
        images = self.sample(x, max(8, _SAMPLED_PIXELS // math.prod(self.shape)))
        windows = np.lib.stride_tricks.sliding_window_view(images, (side, side, self.shape[2]), (1, 2, 3))
        drawn = tuple(stream.randint(size, size=_PATCHES) for size in windows.shape[:3])
        patches = windows[drawn].reshape(_PATCHES, -1).astype(np.float64)
        patches -= patches.mean(axis=1, keepdims=True)
        patches /= np.sqrt(patches.var(axis=1, keepdims=True) + settings.contrast_floor**2)
        variances, axes = np.linalg.eigh(patches.T @ patches / _PATCHES)
        whiten = axes / np.sqrt(np.maximum(variances, 0) + settings.whitening) @ axes.T
        filters = _directions(patches @ whiten, settings.filters, stream) @ whiten
        filters -= filters.mean(axis=1, keepdims=True)
        step = np.abs(filters).sum(axis=1).max() / _TOTAL_WEIGHT or 1.0
        # Rounding the running totals keeps each filter's sum at zero, so that brightness cancels.
        whole = np.diff(np.rint(np.cumsum(filters / step, axis=1)), axis=1, prepend=0)
        self.weights = whole.astype(np.int16).reshape(-1, side, side, self.shape[2])
        self.unit = float(np.float32(1 / ((patches[:2000] @ whole.T).std() or 1)))

    def response_names(self) -> list[str]:
        pooling = "highest" if self.settings.pooling == "max" else "mean"
        numbers = range(1, self.settings.filters + 1)
        return [f"{pooling} match of {sign}filter {n}" for sign in ("", "negated ") for n in numbers]

    def pool_responses(self, pixels: Array, pooled: Array) -> None:
        from tmcore_vision.learned_filters_kernel import in_blocks, pool_matches

        settings, by_max = self.settings, self.settings.pooling == "max"
        if self._blocks is None or self._blocks[0] is not self.weights:
            self._blocks = self.weights, in_blocks(self.weights)
        unit = self.unit if by_max else self.unit / self._window**2
        windows = self._window, settings.stride, by_max
        pool_matches(pixels, self._blocks[1], self.reach, settings.contrast_floor, unit, *windows, pooled)

    def set_state(self, state: State) -> None:
        super().set_state(state)
        weights, shape = state.get("weights"), (self.settings.filters, self.reach, self.reach, self.shape[2])
        if not isinstance(weights, np.ndarray) or (weights.shape, weights.dtype) != (shape, np.int16):
            raise ValueError("the filters do not fit the settings")
        if not (isinstance(state["unit"], float) and 0 < state["unit"] <= _LARGEST_UNIT):
            raise ValueError("the filters' unit is wrong")


def _directions(patches: Floats, count: int, stream: np.random.RandomState) -> Floats:
    """Spherical k-means, in which a patch and its negative belong to the same centre."""
    centres, rows = stream.standard_normal((count, patches.shape[1])), np.arange(len(patches))
    for _ in range(_ROUNDS):
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
        matches = patches @ centres.T
        nearest = np.abs(matches).argmax(axis=1)
        centres += sparse.csr_array((matches[rows, nearest], (nearest, rows)), (count, len(rows))) @ patches
    directions: Floats = centres / np.linalg.norm(centres, axis=1, keepdims=True)
    return directions
