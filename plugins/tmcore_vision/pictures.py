"""Decode picture files, and bring pictures to one size."""

import math
import struct
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from tmcore import Array, DataError

_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
MAX_PIXELS = 80_000_000
_MAX_ASPECT = 4


def decode(path: Path, detail: int) -> Array:
    """The upright picture as (height, width, 1 or 3), on the scale 0..255; floats if it has over 8 bits.

    A large JPEG is decoded at a fraction of its size, but with at least ``detail`` pixels a side.
    """
    try:
        # Given a path, Pillow maps the file into memory, and then scrambles rotated TIFFs.
        with path.open("rb") as file, Image.open(file, formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            picture.draft(None, (detail, detail))
            ImageOps.exif_transpose(picture, in_place=True)
            return np.atleast_3d(_pixels(picture))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise DataError(f"{path} has more than {MAX_PIXELS:,} pixels. Shrink it.") from None
    except UnidentifiedImageError:
        raise DataError(f"{path} is damaged, or is not one of {', '.join(_FORMATS)}.") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error) as error:
        raise DataError(f"{path} cannot be read as a picture: {error}") from None


def _pixels(picture: Image.Image) -> Array:
    if picture.mode.startswith(("I", "F")):
        values, white = np.asarray(picture, np.float32), 1 if picture.mode == "F" else 65535
        if not 0 <= values.min() <= values.max() <= white:
            raise ValueError(f"its values leave the range 0..{white}.")
        return values / np.float32(white / 255)
    if picture.has_transparency_data:
        # Mid-grey lets both black and white drawings show on a clear background.
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "gray"), picture.convert("RGBA"))
    return np.asarray(picture if picture.mode in ("L", "RGB") else picture.convert("RGB"))


def has_colour(picture: Array) -> bool:
    return bool((picture != picture[..., :1]).any())


def sized(height: float, width: float, side: int) -> tuple[int, int]:
    """The size with the area of a square of this side and, within limits, these proportions.

    >>> sized(3000, 4000, 32), sized(8, 8, 32), sized(1, 500, 32)
    ((28, 37), (32, 32), (16, 64))
    """
    stretch = math.sqrt(min(max(height / width, 1 / _MAX_ASPECT), _MAX_ASPECT))
    return round(side * stretch), round(side / stretch)


def conform(picture: Array, shape: tuple[int, ...]) -> Array:
    """Resample a picture of bytes to (height, width, channels), between grey and colour if need be."""
    height, width, channels = shape
    if picture.shape[2] != channels:
        if {picture.shape[2], channels} != {1, 3}:
            raise DataError(f"An image has shape {picture.shape}, but the encoder was fitted on {shape}.")
        if channels == 1:
            picture = np.atleast_3d(np.asarray(Image.fromarray(picture).convert("L")))
    if picture.shape[:2] != (height, width):
        planes = [Image.fromarray(plane) for plane in picture.transpose(2, 0, 1)]
        picture = np.dstack(
            [np.asarray(p.resize((width, height), Image.Resampling.BILINEAR)) for p in planes]
        )
    return np.broadcast_to(picture, shape)
