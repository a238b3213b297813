"""Sound from a file or an array, read a block at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tmcore import Array, DataError

_RATES = range(1_000, 768_001)
_MAX_SECONDS = 3600
_BLOCK_VALUES = 1 << 17


class Clip(NamedTuple):
    rate: int
    blocks: Iterator[Array]
    """Consecutive pieces, each shaped (samples, channels)."""


def is_file(row: object) -> bool:
    return isinstance(row, str | os.PathLike)


@contextmanager
def open_clip(row: Any, array_rate: int) -> Iterator[Clip]:
    """``row`` is a path, or samples at ``array_rate``, shaped (samples,) or (samples, channels)."""
    if not is_file(row):
        samples = _samples(row)
        step = _BLOCK_VALUES // samples.shape[1]
        blocks = (samples[start : start + step] for start in range(0, len(samples), step))
        yield _checked("A clip", array_rate, len(samples), blocks)
        return
    import soundfile

    try:
        with Path(row).open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as sound:
            yield _checked(str(row), sound.samplerate, sound.frames, _blocks(sound, str(row)))
    except OSError as error:
        raise DataError(f"{row} cannot be read: {error.strerror}.") from None
    except soundfile.LibsndfileError as error:
        raise DataError(f"{row} cannot be read as sound: {error.error_string}") from None


def _blocks(sound: Any, name: str) -> Iterator[Array]:
    """Not ``sound.blocks``, which pads a file that ends early with whatever was in memory."""
    size = _BLOCK_VALUES // sound.channels
    if not len(block := sound.read(size, always_2d=True)):
        raise DataError(f"{name} has no samples.")
    while len(block):
        yield block
        block = sound.read(size, always_2d=True)


def _samples(row: Any) -> Array:
    samples = np.asarray(row)
    mono_or_few = samples.ndim == 1 or (samples.ndim == 2 and 0 < samples.shape[1] <= 8)
    if samples.dtype.kind not in "uif" or not mono_or_few:
        raise DataError(
            f"Got a clip of {samples.dtype.name} values with shape {samples.shape}, but the encoder needs "
            "a list of paths, or of arrays shaped (samples,) or (samples, up to 8 channels)."
        )
    return samples[:, None] if samples.ndim == 1 else samples


def _checked(name: str, rate: int, length: int, blocks: Iterator[Array]) -> Clip:
    if not length:
        raise DataError(f"{name} has no samples.")
    if rate not in _RATES:
        raise DataError(f"{name} has a rate of {rate:,} Hz, outside {_RATES[0]:,}..{_RATES[-1]:,}.")
    if length > rate * _MAX_SECONDS:
        raise DataError(f"{name} lasts over an hour. Cut it into clips.")

    def finite(block: Array) -> Array:
        if not (np.abs(block := block.astype(np.float64)) < 1e30).all():
            raise DataError(f"{name} holds NaN or infinity.")
        return block

    return Clip(rate, map(finite, blocks))
