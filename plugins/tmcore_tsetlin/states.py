"""Read the values of a state that came from a file. Each reader raises ``ValueError``."""

import numpy as np

from tmcore import Array, State


def checked_example_shape(state: State) -> tuple[int, ...]:
    shape = state.get("example_shape")
    if not (isinstance(shape, list | tuple) and shape and all(type(n) is int and n > 0 for n in shape)):
        raise ValueError("'example_shape' should be a list of positive whole numbers")
    return tuple(shape)


def checked_count(state: State, name: str, least: int = 0) -> int:
    count = state.get(name)
    if type(count) is not int or count < least:
        raise ValueError(f"'{name}' should be a whole number, {least} or more")
    return count


def checked_array(state: State, name: str, dtype: type, shape: tuple[int, ...]) -> Array:
    array = state.get(name)
    if not isinstance(array, np.ndarray) or array.dtype != dtype or array.shape != shape:
        found = f"{array.dtype} {array.shape}" if isinstance(array, np.ndarray) else type(array).__name__
        raise ValueError(f"'{name}' should be an array of {np.dtype(dtype)} {shape}, but it is {found}")
    return array
