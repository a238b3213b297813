"""Learn which value means white, and bring pixels of any type to bytes."""

from typing import NamedTuple, Self

import numpy as np

from tmcore import Array, DataError

_USUAL_WHITES = (1.0, 255.0, 65535.0)
_OVERSHOOT = 1.1
"""Resampling can leave values a little above white."""
_DIM = 4
"""Training images that stay under this fraction of a usual range are stretched to fill it."""


class Brightness(NamedTuple):
    """The range of the training images."""

    white: float
    """The value that becomes 255."""
    full: float
    """The top of the usual range that holds ``white``."""
    faint: float
    """An image that is no brighter than this, yet not black, must be on a smaller scale."""

    @classmethod
    def learn(cls, peaks: Array) -> Self:
        """``peaks`` holds each training image's largest value.

        >>> [Brightness.learn(np.array([peak])).white for peak in (0.9, 16, 250, 4095)]
        [1.0, 16.0, 255.0, 4095.0]
        """
        lit = peaks[peaks > 0].astype(np.float64)
        if not len(lit):
            return cls(255.0, 255.0, 1.0)
        peak = float(lit.max())
        full = next((top for top in _USUAL_WHITES if _within(peak, top)), peak)
        white = full if peak * _DIM > full else peak
        faint = max(1.0, white / 255) if white > _DIM else 0.0
        if (usual := np.median(lit)) <= white / 64:
            raise DataError(
                f"Most images stay in the range 0..{usual:g}, but some reach {peak:g}, which would leave the "
                "rest black. Put all images on one scale, such as 0..255."
            )
        return cls(white, full, faint if lit.min() > faint else 0.0)

    @classmethod
    def of_files(cls, peak: float) -> Self:
        """Decoded files are on the scale 0..255, however dark they are."""
        return cls(peak if 0 < peak * _DIM <= 255 else 255.0, 255.0, 1.0 if peak > _DIM else 0.0)

    def array_bytes(self, images: Array) -> Array:
        """Refuses images that are on another scale than the training images."""
        if images.dtype == np.bool_:
            return images * np.uint8(255)
        peaks = peaks_of(images)
        wrong = ~_within(peaks, min(self.full * _OVERSHOOT, self.white * _DIM))
        wrong |= (peaks > 0) & _within(peaks, self.faint)
        if wrong.any():
            raise DataError(
                f"An image has values in the range 0..{peaks[wrong][0]:g}, but the encoder was fitted on the "
                f"range 0..{self.white:g}. Scale the images as in training."
            )
        return images if images.dtype == np.uint8 and self.white == 255 else _stretch(images, self.white)

    def picture_bytes(self, picture: Array) -> Array:
        """A decoded file is on the scale 0..255. After dim training images, it is stretched if it can be."""
        if picture.dtype == np.uint8 and self.white == self.full:
            return picture
        return _stretch(picture, max(255 * self.white / self.full, float(picture.max())))


def peaks_of(images: Array) -> Array:
    """Each image's largest value. Refuses values that no image can have."""
    peaks: Array = images.max(axis=(1, 2, 3)).astype(np.float64)
    lowest, highest = float(images.min(initial=0)), peaks.max(initial=0)
    if not np.isfinite([lowest, highest]).all():
        raise DataError("The images hold NaN or infinity. Pixels must be numbers in a range such as 0..255.")
    if lowest < 0:
        raise DataError(
            f"The images have values in the range {lowest:g}..{highest:g}, but pixels cannot be negative. "
            "Give them in the range 0..255 or 0..1, without standardising."
        )
    return peaks


def _within(peaks: Array | float, top: float) -> Array:
    return np.asarray(peaks <= top * (1 + 1e-6))


def _stretch(values: Array, white: float) -> Array:
    scaled = np.multiply(values, 255 / white, dtype=np.float32)
    scaled += 0.501  # halves go up, whatever rounding error the caller's own scaling left
    stretched: Array = np.minimum(scaled, 255, out=scaled).astype(np.uint8)
    return stretched
