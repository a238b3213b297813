"""The names of an image's many bits."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tmcore import Feature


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
