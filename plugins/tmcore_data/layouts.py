"""The binary layouts in which CIFAR and MNIST-like data are published."""

import gzip
import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tmcore import Array, DataError, require_memory

_CIFAR_PIXELS = 3 * 32 * 32
_RECORDS_AT_ONCE = 1000


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    advice = f"Replace it, or delete {file.parent} to download the data again."
    try:
        yield
    except FileNotFoundError:
        raise DataError(f"{file} is missing. {advice}") from None
    except (OSError, EOFError, ValueError, struct.error, zlib.error) as error:
        raise DataError(f"{file} is damaged: {str(error).rstrip('.')}. {advice}") from None


def read_cifar(files: list[Path], label_bytes: int, classes: int) -> tuple[Array, Array]:
    """A record is its labels, of which the last counts, then the red, green and blue planes."""
    record = label_bytes + _CIFAR_PIXELS
    counts = []
    for file in files:
        with _reading(file):
            count, rest = divmod(file.stat().st_size, record)
            if rest or not count:
                raise ValueError(f"it does not hold whole records of {record:,} bytes")
            require_memory(len(files) * count * record, "it", "It must be another file")
        counts.append(count)
    if min(counts) < max(counts):
        with _reading(files[counts.index(min(counts))]):
            raise ValueError(f"it has {min(counts):,} records, but another batch has {max(counts):,}")
    images, labels = np.empty((sum(counts), 32, 32, 3), np.uint8), np.empty(sum(counts), np.int64)
    start = 0
    for file in files:
        with _reading(file), file.open("rb") as stream:
            while block := stream.read(record * _RECORDS_AT_ONCE):
                records = np.frombuffer(block, np.uint8).reshape(-1, record)
                rows = slice(start, start := start + len(records))
                labels[rows] = _checked(records[:, label_bytes - 1], classes)
                images[rows] = records[:, label_bytes:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    return images, labels


def read_names(file: Path, classes: int) -> list[str]:
    """The class names, one a line; none if the file is absent, since the data can do without."""
    with _reading(file):
        names = file.read_text("utf-8").split() if file.exists() else []
        if len(names) not in (0, classes):
            raise ValueError(f"it has {len(names):,} names for {classes} classes")
    return names


def read_idx_pair(folder: Path, part: str, classes: int) -> tuple[Array, Array]:
    with _reading(file := folder / f"{part}-images-idx3-ubyte.gz"):
        images = _read_idx(file, 3)
    with _reading(file := folder / f"{part}-labels-idx1-ubyte.gz"):
        labels = _checked(_read_idx(file, 1), classes)
        if len(labels) != len(images):
            raise ValueError(f"it has {len(labels):,} labels for {len(images):,} images")
    return images, labels.astype(np.int64)


def _read_idx(file: Path, dimensions: int) -> Array:
    with gzip.open(file) as stream:
        magic, *shape = struct.unpack(f">{1 + dimensions}I", stream.read(4 + 4 * dimensions))
        if magic != 0x800 + dimensions or 0 in shape:
            raise ValueError("it does not start as an IDX file of bytes does")
        require_memory(size := math.prod(shape), "it", "Its header must be wrong")
        values = np.frombuffer(stream.read(size + 1), np.uint8)
    if len(values) != size:
        raise ValueError(f"it does not hold the {size:,} values that its header states")
    return values.reshape(shape)


def _checked(labels: Array, classes: int) -> Array:
    if (highest := labels.max()) >= classes:
        raise ValueError(f"it has the label {highest}, but there are {classes} classes")
    return labels
