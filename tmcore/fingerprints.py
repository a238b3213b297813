"""Recognise data that a member was trained from, and near copies of it, without keeping any row."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tmcore.arrays import Array, Rows
from tmcore.errors import DataError
from tmcore.rows import blocks, is_numeric

SKETCH_BYTES = 128
_NEAR_COPY = 0.2
_FEWEST_DISTINCT, _DISTINCT_SHARE = 20, 0.5


@dataclass(frozen=True)
class Fingerprint:
    """Values count, not their type; files count by their contents, not their place."""

    digest: str
    """Of the examples and labels, in their order."""
    sketch: bytes
    """A MinHash of the examples, one byte for each hash: too little to recover one from.

    Empty for data with few distinct rows, where new data would repeat them anyway.
    """

    @classmethod
    def of(cls, x: Rows, y: Array) -> "Fingerprint":
        rows = _row_hashes(x)
        labels = np.unique(y, return_inverse=True)[1].astype("<i8")
        distinct, sketch = np.unique(rows), b""
        if len(distinct) >= max(_FEWEST_DISTINCT, _DISTINCT_SHARE * len(rows)):
            sketch = bytes(
                int(distinct[(distinct * factor).argmin()]) & 255 for factor in _factors(SKETCH_BYTES)
            )
        return cls(hashlib.sha256(rows.astype("<u8").tobytes() + labels.tobytes()).hexdigest(), sketch)

    def overlaps(self, other: "Fingerprint") -> bool:
        """Whether the two share about a fifth or more of all their examples."""
        if self.digest == other.digest:
            return True
        return (
            sum(a == b for a, b in zip(self.sketch, other.sketch, strict=False)) >= _NEAR_COPY * SKETCH_BYTES
        )


def _factors(count: int) -> Array:
    """Odd 64-bit numbers that look random, and are the same everywhere."""
    return _mixed(np.arange(1, count + 1, dtype=np.uint64)) | np.uint64(1)


def _mixed(words: Array) -> Array:
    """The finaliser of SplitMix64."""
    words = (words ^ words >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(words ^ words >> np.uint64(31))


def _row_hashes(x: Rows) -> Array:
    if is_numeric(x):
        factors = _factors(x[0].size)
        return np.concatenate([_number_hashes(x[block], factors) for block in blocks(x)])
    if isinstance(x, np.ndarray) and isinstance(x.flat[0], os.PathLike | np.ndarray):
        return np.array([int.from_bytes(_content_digest(item)[:8], "little") for item in x], np.uint64)
    table = x if isinstance(x, pd.DataFrame) else pd.DataFrame(x.reshape(len(x), -1))
    hashes = np.zeros(len(x), np.uint64)
    for name, column in sorted(table.items(), key=lambda item: str(item[0]).casefold()):
        try:
            hashes = _mixed(hashes) + _cell_hashes(column)
        except (TypeError, UnicodeDecodeError) as error:
            raise DataError(f"Each cell of '{name}' should be a number, a date or a text: {error}.") from None
    return _mixed(hashes)


def _cell_hashes(column: pd.Series) -> Array:
    """Alike for a number, a date or an empty cell, whether CSV, Excel or Parquet held it."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    text = pd.Series(distinct).astype("string[pyarrow]").fillna("").str.strip().str.lower()
    is_number = text.str.fullmatch(r"-?[0-9]+([.,][0-9]+)?(e[+-]?[0-9]+)?").to_numpy(bool)
    numbers = text[is_number].str.replace(",", ".").astype("float64[pyarrow]").to_numpy(np.float64)
    hashes = np.empty(len(text), np.uint64)
    hashes[is_number] = pd.util.hash_array(numbers + 0.0)
    hashes[~is_number] = pd.util.hash_array(text[~is_number].str.removesuffix(" 00:00:00").to_numpy(object))
    return np.asarray(hashes[codes])


def _number_hashes(x: Array, factors: Array) -> Array:
    words = np.add(x.reshape(len(x), -1), 0.0, dtype=np.float64, order="C").view(np.uint64)  # -0.0 is 0
    words ^= words >> np.uint64(32)  # small whole numbers differ only in their high bits
    return _mixed(words @ factors)


def _content_digest(item: os.PathLike[str] | Array) -> bytes:
    if isinstance(item, np.ndarray):
        return hashlib.sha256(item.tobytes()).digest()
    try:
        with Path(item).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError as error:
        raise DataError(f"Cannot read {item}: {error.strerror}.") from None
