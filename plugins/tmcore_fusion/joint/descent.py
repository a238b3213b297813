"""Softmax regression over rule outputs, by gradient descent with momentum and dropout."""

import itertools
from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np
from scipy.special import softmax

from tmcore import Array, Floats
from tmcore_fusion.joint.kernels import LANES, TABLE_ROWS, Layer, backward, forward, lanes

BATCH = 512
_PARTS = 8
"""The groups are always shared out in this many parts, so that the threads do not change any rounding."""
_GROUPS_WORTH_A_THREAD = 512
_MOMENTUM = np.float32(0.9)
_MASKS = 1 << 16
_VARIANCE_FLOOR = 0.02
"""Keeps a rule that seldom holds from taking huge steps."""


class Descent:
    """A weight for each rule and class. A rule of no ``coverage`` is padding, and keeps no weight."""

    def __init__(self, coverage: Floats, classes: int, dropout: float, pool: Executor) -> None:
        self.coverage, self.classes, self.pool = coverage, classes, pool
        self._stream = np.random.RandomState(0)
        self._share_kept = 1 - dropout
        self._kept = np.packbits(self._stream.random_sample(8 * (_MASKS + BATCH)) < self._share_kept)
        self._weights = lanes(-(-classes // LANES), len(coverage))
        self._velocity = lanes(*self._weights.shape[:2])
        self._means = (coverage * self._share_kept).astype(np.float32)
        variance = coverage * (1 - coverage) + _VARIANCE_FLOOR
        self._rates = ((coverage > 0) / variance / max(1, int((coverage > 0).sum()))).astype(np.float32)
        self._offsets = np.zeros(classes)
        groups = len(coverage) // 8
        edges = np.linspace(0, groups, min(_PARTS, 1 + groups // _GROUPS_WORTH_A_THREAD) + 1).astype(int)
        self._parts = [slice(*pair) for pair in itertools.pairwise(edges)]
        self._tables = lanes(len(self._parts), TABLE_ROWS)
        self._sums = lanes(len(self._parts), len(self._weights), BATCH + 1)
        self._errors = lanes(len(self._weights), BATCH + 1)

    @property
    def weights(self) -> Floats:
        """Shaped (rules, classes), for outputs of 0 and 1."""
        return self._by_class(self._weights).astype(np.float64)

    @property
    def bias(self) -> Floats:
        bias: Floats = self._offsets - (self.coverage[:, None] * self.weights).sum(axis=0)
        return bias

    def drop(self, rules: Array) -> None:
        """Give these rules no weight from now on."""
        self._weights[:, rules] = self._rates[rules] = 0

    def step(self, groups: Array, truth: Array, rate: float) -> None:
        """Learn from one batch, (rules / 8, ``BATCH``), whose first rows have the classes ``truth``."""
        starts, rows = self._stream.randint(_MASKS, size=len(groups)), len(truth)
        self._each_part(groups, starts, lambda part, block, *work: forward(*work, self._sums[part, block]))
        sums = self._by_class(self._sums.sum(axis=0))[:rows] / self._share_kept + self._offsets
        errors = np.zeros((BATCH + 1, LANES * len(self._errors)))
        errors[:rows, : self.classes] = softmax(sums, axis=1)
        errors[np.arange(rows), truth] -= 1
        errors /= rows
        errors[BATCH] = errors.sum(axis=0)
        self._offsets -= min(rate, 1) * errors[BATCH, : self.classes]
        self._errors[:] = errors.reshape(BATCH + 1, -1, LANES).swapaxes(0, 1) / self._share_kept
        self._each_part(
            groups,
            starts,
            lambda _, block, *work: backward(*work, self._errors[block], np.float32(rate), _MOMENTUM),
        )

    def _by_class(self, blocks: Array) -> Array:
        return blocks.swapaxes(0, 1).reshape(-1, len(blocks) * LANES)[:, : self.classes]

    def _each_part(self, groups: Array, starts: Array, call: Callable[..., None]) -> None:
        def run(part: int) -> None:
            some = self._parts[part]
            rules = slice(8 * some.start, 8 * some.stop)
            for block, (weights, velocity) in enumerate(zip(self._weights, self._velocity, strict=True)):
                layer = Layer(weights[rules], velocity[rules], self._means[rules], self._rates[rules])
                call(part, block, layer, groups[some], self._kept, starts[some], self._tables[part])

        list((self.pool.map if len(self._parts) > 1 else map)(run, range(len(self._parts))))
