"""Seeded changes to a tree of plain values and arrays: its values, types, shapes and dtypes."""

import copy
import math

import numpy as np

INTEGERS = [
    0,
    1,
    -1,
    2,
    3,
    31,
    63,
    64,
    65,
    255,
    1000,
    10**5,
    2**24,
    2**31 - 1,
    2**31,
    2**63 - 1,
    2**64,
    10**400,
]
FLOATS = [
    0.0,
    0.5,
    0.999,
    1.0,
    -1.0,
    1e-320,
    1e-200,
    1e18,
    9e18,
    1e99,
    1e119,
    1e308,
    -1e308,
    math.inf,
    math.nan,
]
STRANGERS = [None, True, False, "", "text", "1", [], [[]], [1], [1, 2, 3], ["a"], {}, {"type": 1}]
DTYPES = ["?", "u1", "i1", "i2", "i4", ">i4", "i8", "u8", "f2", "f4", "f8", ">f8", "c16", "U3", "S3", "m8[s]"]


def pick(rng, options):
    return copy.deepcopy(options[rng.integers(len(options))])


def damage(tree, rng):
    """Change one place in a mapping or a list, and say what was done."""
    holder, path = tree, []
    while True:
        key = pick(rng, list(holder) if isinstance(holder, dict) else range(len(holder)))
        value, path = holder[key], [*path, key]
        if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
            break
        holder = value
    if (chance := rng.random()) < 0.04:
        del holder[key]
        return f"{path} removed"
    with np.errstate(all="ignore"):
        holder[key] = pick(rng, STRANGERS + INTEGERS + FLOATS) if chance < 0.15 else _changed(value, rng)
    return f"{path} = {holder[key]!r:.100}"


def _changed(value, rng):
    if isinstance(value, np.ndarray):
        return (
            _reformed(value, rng) if rng.random() < 0.3 or value.dtype.kind == "U" else _refilled(value, rng)
        )
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return pick(rng, INTEGERS if rng.random() < 0.5 else [value - 1, value + 1, 2 * value, value // 2])
    if isinstance(value, float):
        return pick(rng, [*FLOATS, value + 1, 2 * value, -value])
    if isinstance(value, list):
        return pick(rng, [value[:-1], value[::-1], value + value[-1:], [value], 50 * value])
    if isinstance(value, dict):
        return value | {pick(rng, ["extra", "_blocks", "_earlier", "included"]): pick(rng, STRANGERS)}
    return pick(rng, STRANGERS + INTEGERS + FLOATS)


def _reformed(array, rng):
    array = np.atleast_1d(array)
    axis = int(rng.integers(array.ndim))
    forms = [
        array.take(range(array.shape[axis] - 1), axis),
        array.take(range(0), axis),
        np.concatenate([array, array], axis),
        np.asfortranarray(array),
        np.flip(array, axis),
        array.T,
        array.ravel(),
        array[None],
        array.tolist() if array.dtype.kind in "biufU" else [],
    ]
    return pick(rng, forms) if rng.random() < 0.6 or array.dtype.kind not in "biuf" else _cast(array, rng)


def _cast(array, rng):
    return array.astype(pick(rng, DTYPES))


def _refilled(array, rng):
    """One cell, one column or everything gets an awkward value."""
    array = array.copy()
    if array.dtype.kind not in "iuf" or not array.size:
        return array
    cell = tuple(int(rng.integers(side)) for side in array.shape)
    if array.dtype.kind == "f":
        values = [*FLOATS, *INTEGERS[:-1], *(array[cell] + step for step in (-1, 1, 4))]
    else:
        ends = np.iinfo(array.dtype)
        values = [n for n in (*INTEGERS, ends.min, ends.max, -(2**24)) if ends.min <= n <= ends.max]
    array[pick(rng, [cell, cell, (..., *cell[-1:]), ...])] = pick(rng, values)
    return array
