"""Combiners that need no fitting."""

import numpy as np

from tmcore import Combiner, Floats, Settings


def _add(sums: Floats) -> Floats:
    # Sorted and added one by one, so that rounding depends on neither the members' order nor the batch.
    return sum(np.sort(sums, axis=0), start=np.zeros(sums.shape[1:]))


class Sum(Combiner[Settings]):
    """Add the members' normalised class sums, so that the confident ones decide."""

    def combine(self, sums: Floats) -> Floats:
        return _add(sums)


class Mean(Combiner[Settings]):
    """Average the members' values or normalised class sums."""

    tasks = ("classification", "regression")

    def combine(self, sums: Floats) -> Floats:
        return _add(self.contributions(sums))

    def contributions(self, sums: Floats) -> Floats:
        return sums / len(sums)
