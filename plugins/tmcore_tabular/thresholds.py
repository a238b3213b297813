"""Where to cut a column of numbers."""

import math
from decimal import Decimal

import numpy as np

from tmcore import Array


def short_number(low: float, high: float) -> float:
    """The number with the fewest digits in ``[low, high)``: as a threshold, it separates the two.

    >>> short_number(39.14, 39.3), short_number(3725, 3900), short_number(0, 1)
    (39.2, 3800.0, 0.0)
    """
    if low <= 0 < high:
        return 0.0
    middle = low / 2 + high / 2
    first = -Decimal(max(abs(low), abs(high))).adjusted()
    for digits in range(first, first + 17):
        scale = Decimal(10) ** digits
        for rounded in (round, math.floor):
            if low <= (candidate := float(rounded(Decimal(middle) * scale) / scale)) < high:
                return candidate
    return float(low)


def cuts_after(distinct: Array, positions: Array) -> list[float]:
    """A threshold between each of these sorted distinct values and the next."""
    return [short_number(float(distinct[i]), float(distinct[i + 1])) for i in np.unique(positions)]


def quantile_cuts(values: Array, levels: int) -> list[float]:
    """Up to ``levels`` rising thresholds that part the values into groups as equal as ties allow."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= levels + 1:
        return cuts_after(distinct, np.arange(len(distinct) - 1))
    # A value that fills most of a column, such as zero, must not use up the levels.
    others = len(distinct) - 1
    below = np.cumsum(np.minimum(counts, max((counts.sum() - counts.max()) / min(levels, others), 1)))
    shares = np.arange(1, levels + 1) / (levels + 1)
    return cuts_after(distinct, np.minimum(np.searchsorted(below, shares * below[-1]), others - 1))


def even_cuts(values: Array, levels: int) -> list[float]:
    """Up to ``levels`` thresholds at even steps, between all but the most extreme values."""
    distinct = np.unique(values)
    low, high = np.quantile(values, [0.005, 0.995], method="nearest")
    if len(distinct) <= levels + 1 or low == high:
        return quantile_cuts(values, levels)
    steps = np.linspace(low, high, levels + 2)[1:-1]
    return cuts_after(distinct, np.clip(np.searchsorted(distinct, steps, "right") - 1, 0, len(distinct) - 2))


def supervised_cuts(values: Array, y: Array, levels: int) -> list[float]:
    """Up to ``levels`` thresholds where a decision tree on this column alone would split."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # slow to import

    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) <= levels + 1:
        return quantile_cuts(values, levels)
    limits = {"max_leaf_nodes": levels + 1, "min_samples_leaf": 3, "random_state": 0}
    if y.dtype.kind == "f":
        tree = DecisionTreeRegressor(**limits)
    else:
        tree = DecisionTreeClassifier(class_weight="balanced", **limits)
        y = np.unique(y, return_inverse=True)[1]
    nodes = tree.fit(ranks[:, None], y).tree_
    return cuts_after(distinct, nodes.threshold[nodes.feature == 0].astype(np.int64))
