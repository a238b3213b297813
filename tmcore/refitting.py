"""Combiners that give the members' rules new weights, and the sums under those weights."""

from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tmcore.arrays import Array, Floats, Rows
from tmcore.components import Combiner, S
from tmcore.member import Encoded, Member

_ROWS_AT_ONCE = 256
_OUTPUTS_AT_ONCE = 1 << 16
"""Few enough to stay in the cache, and for sums of bytes to be exact in single precision."""


@dataclass(frozen=True)
class RuleLessons:
    """The members' training rows, as the outputs of their rules."""

    truth: Array
    """Each row's class index."""
    classes: int
    members: int
    threads: int
    copies: Callable[[int | None], int]
    """How many copies of a row the spec's augmentation can give: by default, or at most a wanted number."""
    bits: Callable[[int, Array, Array], Array]
    """``bits(member, rows, copies)`` is that member's ``rule_bits`` on one copy of each row. Thread-safe."""
    without_rules: tuple[int, ...] = ()
    """The members that have no rules to weigh, and so no bits."""


class Reweighting(NamedTuple):
    """New weights for some of one member's rules."""

    rules: Array
    """Positions among its learner's ``rules()``."""
    weights: Array
    """``int8``, shaped (those rules, the team's classes)."""

    def sums(self, bits: Array, rows: int) -> Floats:
        """From a learner's ``rule_bits``, the weights of the rules that hold, added up for each row."""
        sums, step = np.zeros((rows, self.weights.shape[1])), max(16, _OUTPUTS_AT_ONCE // rows)
        for first in range(0, len(self.rules), step):
            outputs = np.unpackbits(bits[self.rules[first : first + step]], 1, rows, "little")
            sums += outputs.T.astype(np.float32) @ self.weights[first : first + step].astype(np.float32)
        return sums

    def check(self, rules: int, classes: int) -> None:
        own, weights = self
        if own.dtype.kind != "i" or own.ndim != 1 or not ((own >= 0) & (own < rules)).all():
            raise ValueError("the combiner weighs rules that its member lacks")
        if weights.dtype != np.int8 or weights.shape != (len(own), classes):
            raise ValueError("the combiner's weights do not fit the team's classes")


class RuleCombiner(Combiner[S]):
    """Its ``combine`` takes each member's sums under the new weights, in place of the normalised ones.

    A member without rules gives its normalised sums. If there is one, ``fit`` follows on validation rows.
    """

    @abstractmethod
    def fit_rules(self, lessons: RuleLessons) -> None:
        """Learn from the members' training rows. Call ``tmcore.advance`` often, with shares that add up to 1."""

    @abstractmethod
    def reweightings(self) -> list[Reweighting]:
        """One for each member."""


def refitted_sums(member: Member, weights: Reweighting, x: Rows, threads: int) -> Floats:
    return member.averaged(lambda encoded: _sums(member, weights, encoded, threads), x, threads)


def both_sums(member: Member, weights: Reweighting, x: Rows, threads: int) -> tuple[Floats, Floats]:
    """Raw and refitted, from one encoding."""

    def side_by_side(encoded: Encoded) -> Floats:
        return np.hstack([member.sums_of_encoded(encoded), _sums(member, weights, encoded, threads)])

    sums = member.averaged(side_by_side, x, threads)
    return sums[:, : member.outputs], sums[:, member.outputs :]


def _sums(member: Member, weights: Reweighting, encoded: Encoded, threads: int) -> Floats:
    def from_row(first: int) -> Floats:
        some = encoded[first : first + _ROWS_AT_ONCE]
        return weights.sums(member.learner.rule_bits(some), len(some))

    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(from_row, range(0, len(encoded), _ROWS_AT_ONCE))))
