"""What the image encoders share: arrays or files in, bytes of one shape out."""

import logging
import math
from abc import abstractmethod
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import Field

from tmcore import Array, DataError, Encoder, Feature, Rows, Settings, State, Views
from tmcore_vision.brightness import Brightness, peaks_of
from tmcore_vision.feature_grid import FeatureGrid
from tmcore_vision.inputs import MAX_VALUES, as_images, as_paths
from tmcore_vision.pictures import conform, decode, has_colour, sized
from tmcore_vision.views import viewed

_FILE_SIDE = 64
_SAMPLED_FILES = 200
_MAX_OUTPUTS = 1 << 30
_DARK = 16
"""Images whose bytes stay this low are more likely on another scale, such as the digits' 0..16."""


class ImageSettings(Settings):
    size: int | None = Field(
        None,
        ge=4,
        le=1024,
        description="Resample images to about size × size pixels, in their usual proportions. "
        f"Without it, arrays keep their size, and files are at most about {_FILE_SIDE} × {_FILE_SIDE}.",
    )


S = TypeVar("S", bound=ImageSettings)


class Channel(NamedTuple):
    """What the bytes of one channel mean, after any earlier steps of a chain."""

    colour: str
    notes: tuple[str, ...] = ()
    zero: float = 0
    """The byte that stands for 0."""
    unit: float = 1
    """What one step of a byte stands for."""
    stride: int = 1
    """The distance between two pixels, in pixels of the picture that explanations show."""

    def __str__(self) -> str:
        return f"{self.colour} ({', '.join(self.notes)})" if self.notes else self.colour


class ImageEncoder(Encoder[S]):
    """Reads arrays shaped (n, height, width[, channels]), square grey images as flat rows, or paths."""

    reads = "images"
    takes_views = True
    shape: list[int]
    """The height, width and channels at which images are encoded."""
    array_shape: list[int] | None
    """The shape of the training arrays. None after training on files, when any size is resampled."""
    brightness: dict[str, float]
    _earlier: Encoder[Any] | None = None
    _questioned = False

    @abstractmethod
    def encode(self, pixels: Array) -> Array:
        """Encode contiguous bytes shaped (n, height, width, channels)."""

    def follow(self, earlier: Encoder[Any]) -> None:
        if earlier.gives_bits:
            raise ValueError("it reads pictures, not bits.")
        if self.settings.size:
            raise ValueError("only the first step can have a 'size'. Move it there, or use 'shrink'.")
        self._earlier = earlier

    def fit(self, x: Rows, y: Array | None = None) -> None:
        if not len(x):
            raise DataError("There are no images to learn from.")
        if paths := as_paths(x):
            array_shape = None
            (height, width, channels), peak = self._survey(paths)
            brightness = Brightness.of_files(peak)
        else:
            images = self._images(x)
            height, width, channels = array_shape = list(images.shape[1:])
            settled = self._earlier is not None and images.dtype == np.uint8
            brightness = Brightness(255.0, 255.0, 0.0) if settled else Brightness.learn(peaks_of(images))
        if self.settings.size:
            height, width = sized(height, width, self.settings.size)
        elif paths and height * width > _FILE_SIDE**2:
            height, width = sized(height, width, _FILE_SIDE)
        self.brightness = brightness._asdict()
        self.shape, self.array_shape = [height, width, channels], array_shape
        self._check_size()

    def transform(self, x: Rows) -> Array:
        return self.encode(self._pixels(x))

    def transform_views(self, x: Rows, views: Views) -> Array:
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
        if paths := as_paths(x):
            for row, path in enumerate(paths):
                pixels[row] = conform(brightness.picture_bytes(decode(path, 2 * max(shape))), shape)
        elif len(x):
            images = self._images(x)
            if self.array_shape not in (None, list(images.shape[1:])):
                raise DataError(
                    f"The images have shape {images.shape[1:]}, but the encoder was fitted on "
                    f"{tuple(self.array_shape or ())} (height, width, channels)."
                )
            images = brightness.array_bytes(images)
            self._question_darkness(images, brightness)
            pixels[:] = images if images.shape[1:] == shape else [conform(image, shape) for image in images]
        return pixels

    def _question_darkness(self, images: Array, brightness: Brightness) -> None:
        """Only a warning, since a picture can be this dark."""
        if brightness.faint and not self._questioned and 0 < (peak := int(images.max())) <= _DARK:
            self._questioned = True
            logging.getLogger("tmcore").warning(
                "These images stay in the range 0..%.3g, but the encoder was fitted on the range 0..%g. "
                "Unless they are nearly black, scale them as in training.",
                peak * brightness.white / 255,
                brightness.white,
            )

    def _images(self, x: Rows) -> Array:
        return np.asarray(x) if isinstance(self._earlier, PictureStep) else as_images(x)

    def output_count(self) -> int:
        """How many values one image encodes to. It may use ``shape``, but nothing else that is learned."""
        return len(self.features() or ())

    def _check_size(self) -> None:
        size = "×".join(map(str, self.shape))
        if math.prod(self.shape) > MAX_VALUES:
            raise DataError(f"An image of {size} has over {MAX_VALUES:,} values. Lower 'size'.")
        if (count := self.output_count()) > _MAX_OUTPUTS:
            raise DataError(
                f"An image of {size} would encode to {count:,} bits, but the limit is {_MAX_OUTPUTS:,}. "
                "Set 'size', or choose settings that give fewer bits."
            )

    def set_state(self, state: State) -> None:
        match state:
            case {
                "shape": [int(), int(), int()] as shape,
                "array_shape": None | [int(), int(), int()] as given,
                "brightness": {"white": float(white), "full": float(full), "faint": float(faint), **others},
            } if self._could_learn(shape, given) and 0 <= faint < white <= full < math.inf and not others:
                super().set_state(state)
                self._check_size()
            case _:
                raise ValueError("the shape or the range of the images is wrong")

    def _could_learn(self, shape: list[int], array_shape: list[int] | None) -> bool:
        """Whether ``fit`` could have given these shapes. Every input is resampled to the first."""
        size = self.settings.size
        if not all(type(side) is int and 0 < side <= MAX_VALUES for side in (*shape, *(array_shape or ()))):
            return False
        if array_shape is None:
            return shape[2] in (1, 3) and shape[0] * shape[1] <= 2 * (size or _FILE_SIDE) ** 2
        height, width, channels = array_shape
        return shape == [*(sized(height, width, size) if size else (height, width)), channels]

    def input_channel(self, channel: int) -> Channel:
        if isinstance(self._earlier, PictureStep):
            return self._earlier.output_channel(channel)
        names = None if self._earlier else {1: ["grey"], 3: ["red", "green", "blue"]}.get(self.shape[2])
        notes = ("of the earlier step",) if self._earlier else ()
        return Channel(
            names[channel] if names else f"channel {channel}", notes, 0, self.brightness["white"] / 255
        )

    def place(self, row: int, column: int) -> str:
        """Where a pixel of the input lies on the picture that explanations show."""
        stride = self.input_channel(0).stride
        return f"row {row * stride}, column {column * stride}"

    def pixel_name(self, row: int, column: int, channel: int) -> str:
        return f"{self.input_channel(channel)} at {self.place(row, column)}"

    def pixel_features(self, claim: str) -> FeatureGrid:
        """One feature for each channel of each pixel."""
        return FeatureGrid(tuple(self.shape), lambda *pixel: Feature(f"{self.pixel_name(*pixel)} {claim}"))

    def in_input_units(self, level: float, channel: int = 0, difference: bool = False) -> float:
        """A level out of 255, or a difference between levels, in the units of the channel's name."""
        source = self.input_channel(channel)
        return float(f"{(level if difference else level - source.zero) * source.unit:.6g}")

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


class PictureStep(ImageEncoder[S]):
    """Gives pictures of bytes, which a later image encoder takes as they are."""

    gives_bits = False

    @abstractmethod
    def output_channel(self, channel: int) -> Channel: ...

    def output_shape(self) -> tuple[int, ...]:
        return tuple(self.shape)

    def features(self) -> FeatureGrid:
        def describe(row: int, column: int, channel: int) -> Feature:
            given = self.output_channel(channel)
            return Feature(f"byte for {given} at row {row * given.stride}, column {column * given.stride}")

        return FeatureGrid(self.output_shape(), describe)
