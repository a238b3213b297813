"""Check what users give, and pack examples as strings of bits.

Where scikit-learn's checks look for a phrase in an error, the message has it.
"""

import math
import reprlib
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from tmcore import Array, DataError, Packed

_CHUNK_VALUES = 1 << 20


def _row_bytes(example_shape: tuple[int, ...]) -> int:
    """Whole words and a spare one, since kernels read eight bytes from any byte of an example."""
    return 8 * (-(-math.prod(example_shape) // 64) + 1)


def _as_array(values: Any, name: str) -> Array:
    try:
        return np.asarray(values)
    except ValueError:
        raise DataError(f"The rows of {name} differ in length. Give every row the same shape.") from None


def _ones_and_valid(values: Array) -> tuple[Array, Array]:
    """Where the values are 1, and where they are 0 or 1."""
    if values.dtype.kind not in "biuf":  # such as a data frame of mixed types, with missing cells
        values = np.vectorize(lambda v: v if isinstance(v, int | float | np.generic) else None, "O")(values)
    ones = values == 1
    return ones, ones | (values == 0)


def _as_bits(chunk: Array, first_row: int) -> Array:
    if chunk.dtype == np.bool_ or (chunk.dtype == np.uint8 and chunk.max() <= 1):
        return chunk
    ones, valid = _ones_and_valid(chunk)
    if not valid.all():
        row, column = np.argwhere(~valid)[0]
        if isinstance(value := chunk.item(row, column), float) and not math.isfinite(value):
            raise DataError(
                f"A Tsetlin machine reads bits, not NaN or inf, but row {first_row + row} has {value}. "
                "Fill in the missing values, or encode the input first: 'thermometer' fits numbers."
            )
        raise DataError(
            f"A Tsetlin machine reads bits, 0 and 1, but row {first_row + row} has "
            f"{reprlib.repr(value)}. Encode the input first: 'thermometer' fits numbers, "
            "and 'color-thermometer' or 'adaptive-threshold' fits images."
        )
    return ones


def pack_bits(x: Any) -> Packed:
    """Each example's values in row-major order, eight to a byte, lowest bit first."""
    if isinstance(x, Packed):
        width = _row_bytes(x.example_shape)
        if x.rows.dtype != np.uint8 or x.rows.shape[1:] != (width,):
            raise DataError("These examples were packed by another kind of learner.")
        return Packed(np.require(x.rows, requirements=["C", "W"]), x.example_shape)
    x = _as_array(x.toarray() if hasattr(x, "toarray") else x, "x")
    features = math.prod(x.shape[1:])
    if x.ndim < 2:
        raise DataError(f"x has shape {x.shape}, but it should be (rows, features). Reshape your data.")
    if features == 0:
        raise DataError(f"x has 0 feature(s) (shape={x.shape}) while a minimum of 1 is required.")
    if x.dtype.kind == "c":
        raise DataError("Complex data not supported: a Tsetlin machine reads bits, 0 and 1.")
    rows, step = np.zeros((len(x), _row_bytes(x.shape[1:])), np.uint8), 1 + _CHUNK_VALUES // features
    for first in range(0, len(x), step):
        bits = _as_bits(x[first : first + step].reshape(-1, features), first)
        rows[first : first + step, : -(-features // 8)] = np.packbits(bits, axis=1, bitorder="little")
    return Packed(rows, x.shape[1:])


def _one_for_each_row(y: Array, rows: int) -> None:
    if rows == 0:
        raise DataError("There are no rows to train on.")
    if len(y) != rows:
        raise DataError(f"x has {rows} rows, but y has {len(y)}.")


def label_array(values: Any, name: str) -> Array:
    """Labels as a one-dimensional array of texts, whole numbers or booleans."""
    labels = _as_array(values, name)
    if labels.dtype.kind == "U" and not isinstance(values, np.ndarray):
        labels = np.asarray(values, object)  # numpy would turn a NaN among texts into "nan"
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise DataError(f"{name} has shape {labels.shape}, but it should be a list of labels.")
    if labels.dtype.kind in "OT":
        items = labels.tolist()
        if len({isinstance(label, str) for label in items}) > 1:
            raise DataError(f"{name} mixes text with numbers or missing values. Give labels of one kind.")
        labels = np.array(items)
    if labels.dtype.kind not in "biufUS" or (labels.dtype.kind == "f" and not np.isfinite(labels).all()):
        raise DataError(f"{name} has missing or infinite labels, or some that are neither text nor numbers.")
    if labels.dtype.kind == "f" and (labels % 1).any():
        example = labels[labels % 1 != 0][0]
        raise DataError(f"{name} has the label {example}. To predict continuous values, use regression.")
    return labels


def check_labels(y: Any, rows: int) -> Array:
    labels = label_array(y, "y")
    if np.asarray(y).ndim == 2:
        warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 2)
    _one_for_each_row(labels, rows)
    return labels


def check_label_matrix(y: Any, rows: int) -> Array:
    """Booleans shaped (rows, labels), from 0 and 1 of any type."""
    values = _as_array(y.toarray() if hasattr(y, "toarray") else y, "y")
    if values.ndim != 2 or values.shape[1] == 0:
        raise DataError(
            f"y has shape {values.shape}, but it should be (rows, labels), of 0 and 1. "
            "For one label a row, use classification."
        )
    _one_for_each_row(values, rows)
    ones, valid = _ones_and_valid(values)
    if not valid.all():
        row, column = np.argwhere(~valid)[0]
        raise DataError(
            f"y has {reprlib.repr(values.item(row, column))} in row {row}, column {column}. "
            "Give 1 where a row has the label, and 0 where it has not."
        )
    return ones


def check_targets(y: Any, rows: int) -> Array:
    """Finite numbers, shaped (rows,) or (rows, outputs)."""
    try:
        targets = np.asarray(y, np.float64)
    except (TypeError, ValueError):
        raise DataError("y should hold numbers, with none missing. For labels, use classification.") from None
    if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
        raise DataError(f"y has shape {targets.shape}, but it should be (rows,) or (rows, outputs).")
    _one_for_each_row(targets, rows)
    if not (finite := np.isfinite(targets)).all():
        raise DataError(f"y has {targets[~finite][0]} in row {np.argwhere(~finite)[0, 0]}.")
    return targets
