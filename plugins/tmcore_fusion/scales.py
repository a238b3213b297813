"""Bounds on what scales a member's sums, so that no value from a file can overflow the team's."""

import numpy as np

from tmcore import Floats, State

LARGEST = 1e100
SMALLEST = 1 / LARGEST
"""Sums that vary by less than this count as equal."""


def checked_list(state: State, name: str, largest: float = LARGEST) -> Floats:
    values = np.asarray(state[name], np.float64)
    if values.ndim != 1 or not (np.abs(values) <= largest).all():
        raise ValueError(f"'{name}' should be a list of numbers within ±{largest:g}")
    return values
