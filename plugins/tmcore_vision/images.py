"""What the image encoders share: arrays or files in, bytes of one shape out."""

import math
import os
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import Field

from tmcore import Array, Bits, DataError, Encoder, Feature, Rows, Settings, State, Views
from tmcore_vision.brightness import Brightness, peaks_of
from tmcore_vision.pictures import conform, decode, has_colour, sized
from tmcore_vision.views import viewed

_FILE_SIDE = 64
_SAMPLED_FILES = 200
_MAX_VALUES = 1 << 26


class ImageSettings(Settings):
    size: int | None = Field(
        None,
        ge=4,
        le=1024,
        description="Resample images to about size × size pixels, in their usual proportions. "
        f"Without it, arrays keep their size, and files are at most about {_FILE_SIDE} × {_FILE_SIDE}.",
    )


S = TypeVar("S", bound=ImageSettings)


class ImageEncoder(Encoder[S]):
    """Reads arrays shaped (n, height, width[, channels]), square grey images as flat rows, or paths."""

    reads = "images"
    takes_views = True
    shape: list[int]
    """The height, width and channels at which images are encoded."""
    array_shape: list[int] | None
    """The shape of the training arrays. None after training on files, when any size is resampled."""
    brightness: dict[str, float]

    @abstractmethod
    def encode(self, pixels: Array) -> Bits:
        """Encode contiguous bytes shaped (n, height, width, channels)."""

    def fit(self, x: Rows, y: Array | None = None) -> None:
        if not len(x):
            raise DataError("There are no images to learn from.")
        if paths := _paths(x):
            array_shape = None
            (height, width, channels), peak = self._survey(paths)
            brightness = Brightness.of_files(peak)
        else:
            images = _images(x)
            height, width, channels = array_shape = list(images.shape[1:])
            brightness = Brightness.learn(peaks_of(images))
        if self.settings.size:
            height, width = sized(height, width, self.settings.size)
        elif paths and height * width > _FILE_SIDE**2:
            height, width = sized(height, width, _FILE_SIDE)
        self.brightness = brightness._asdict()
        self.shape, self.array_shape = [height, width, channels], array_shape

    def transform(self, x: Rows) -> Bits:
        return self.encode(self._pixels(x))

    def transform_views(self, x: Rows, views: Views) -> Bits:
        return self.encode(viewed(self._pixels(x), views))

    def picture(self, example: Rows) -> Array:
        pixels: Array = self._pixels(example)[0]
        return pixels if pixels.shape[2] == 3 else pixels.mean(axis=2, keepdims=True).astype(np.uint8)

    def sample(self, x: Rows, size: int) -> Array:
        """Up to ``size`` of the images, drawn with a fixed seed, as ``encode`` would get them."""
        rows = np.sort(np.random.RandomState(0).permutation(len(x))[:size])
        return self._pixels(np.asarray(x)[rows])

    def _pixels(self, x: Rows) -> Array:
        shape, brightness = tuple(self.shape), Brightness(**self.brightness)
        pixels = np.empty((len(x), *shape), np.uint8)
        if paths := _paths(x):
            for row, path in enumerate(paths):
                pixels[row] = conform(brightness.picture_bytes(decode(path, 2 * max(shape))), shape)
        elif len(x):
            images = _images(x)
            if self.array_shape not in (None, list(images.shape[1:])):
                raise DataError(
                    f"The images have shape {images.shape[1:]}, but the encoder was fitted on "
                    f"{tuple(self.array_shape or ())} (height, width, channels)."
                )
            images = brightness.array_bytes(images)
            pixels[:] = images if images.shape[1:] == shape else [conform(image, shape) for image in images]
        return pixels

    def set_state(self, state: State) -> None:
        match state:
            case {
                "shape": [int(), int(), int()] as shape,
                "array_shape": None | [int(), int(), int()],
                "brightness": {"white": float(white), "full": float(full), "faint": float(), **others},
            } if min(shape) > 0 and math.prod(shape) <= _MAX_VALUES and 0 < white <= full and not others:
                super().set_state(state)
            case _:
                raise ValueError("the shape or the range of the images is wrong")

    def pixel_name(self, row: int, column: int, channel: int) -> str:
        names = {1: ["grey"], 3: ["red", "green", "blue"]}.get(self.shape[2])
        return f"{names[channel] if names else f'channel {channel}'} at row {row}, column {column}"

    def in_input_units(self, level: float) -> float:
        """A level out of 255, on the scale of the user's own images."""
        return float(f"{level * self.brightness['white'] / 255:.6g}")

    def _survey(self, paths: list[Path]) -> tuple[tuple[int, int, int], float]:
        """The usual shape of an even sample of the files, and their largest value."""
        sizes, peaks, colour = [], [], False
        for path in paths[:: math.ceil(len(paths) / _SAMPLED_FILES)]:
            picture = decode(path, 2 * _FILE_SIDE)
            sizes.append(picture.shape[:2])
            peaks.append(picture.max())
            colour = colour or has_colour(picture)
        height, width = np.median(sizes, axis=0)
        return (int(height), int(width), 3 if colour else 1), float(max(peaks))


class FeatureGrid(Sequence[Feature]):
    """The features of an array of bits, each described from its index when it is asked for."""

    def __init__(self, shape: tuple[int, ...], describe: Callable[..., Feature]) -> None:
        self._shape, self._describe = shape, describe

    def __len__(self) -> int:
        return math.prod(self._shape)

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[position] for position in chosen]
        return self._describe(*map(int, np.unravel_index(chosen, self._shape)))


def _paths(x: Rows) -> list[Path]:
    """The rows as paths, or nothing if they are something else."""
    if isinstance(x, str | os.PathLike):
        raise DataError(f"Give a list of pictures, such as [{str(x)!r}].")
    if getattr(x, "ndim", 1) == 1 and all(isinstance(row, str | os.PathLike) for row in x):
        return [Path(row) for row in x]
    return []


def _images(x: Rows) -> Array:
    """The rows as numbers shaped (n, height, width, channels)."""
    try:
        images = np.asarray(x)
        images = np.array(images.tolist()) if images.dtype == object else images
    except ValueError:
        raise DataError("The images differ in shape. Give arrays of one shape, or paths of files.") from None
    given = images.shape
    if images.ndim == 2 and (side := math.isqrt(given[1])) ** 2 == given[1]:
        images = images.reshape(len(images), side, side)
    if images.ndim == 3:
        images = images[..., None]
    if images.ndim != 4 or images.dtype.kind not in "buif" or not images.size:
        raise DataError(
            f"Got {images.dtype.name} values of shape {given}, but an image encoder needs paths of pictures, "
            "or numbers shaped (n, height, width) or (n, height, width, channels)."
        )
    if images.shape[1] in (1, 3) and min(images.shape[2:]) > 4:
        raise DataError(f"The images have shape {given}. Put the channels last: x.transpose(0, 2, 3, 1).")
    if images[0].size > _MAX_VALUES:
        raise DataError(f"The images have shape {given}: over {_MAX_VALUES:,} values each. Shrink them.")
    return images
