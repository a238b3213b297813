"""Rules over bits, in terms that any learner can give and any explanation can use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tmcore.arrays import Array, Bits, Floats


@dataclass(frozen=True)
class Window:
    """Where a convolutional rule looks. The rule holds if it holds at any of these places."""

    shape: tuple[int, int, int]
    """The patch's height, width and channels."""
    rows: range
    """Where the patch's top may be. An empty range makes a rule that never holds."""
    columns: range


@dataclass(frozen=True)
class Rule:
    """If all of ``present`` are set and none of ``absent`` is, add ``weight`` to one output."""

    output: int
    """The column of the learner's class sums."""
    weight: float
    present: tuple[int, ...]
    """Indices into the flattened example; with a window, into the flattened patch."""
    absent: tuple[int, ...]
    window: Window | None = None


class RuleReading:
    """The methods of a learner whose class sums are a sum of rules. Other learners leave them alone.

    Column ``k`` of the class sums is the baseline, plus the weight of each rule that holds and has output ``k``.
    """

    @classmethod
    def has_rules(cls) -> bool:
        return cls.rule_outputs is not RuleReading.rule_outputs

    def rules(self) -> Sequence[Rule] | None:
        """The rules, or None if the learner has none to show."""
        return None

    def rule_columns(self) -> Array | None:
        """Each rule's ``output``. Override this where it is quicker than making the rules."""
        rules = self.rules()
        return None if rules is None else np.array([rule.output for rule in rules], np.intp)

    def rule_baseline(self) -> Floats | float:
        """The class sums where no rule holds."""
        return 0.0

    def rule_outputs(self, x: Any) -> Bits:
        """Which rules hold, shaped (rows, rules). That is a byte each, so ask in chunks."""
        raise NotImplementedError(f"{type(self).__name__} has no rules")

    def rule_bits(self, x: Any) -> Array:
        """``rule_outputs`` as bytes, (rules, rows / 8), the first row in the lowest bit and zeros after the last."""
        return np.packbits(self.rule_outputs(x).T, axis=1, bitorder="little")

    def rule_matches(self, example: Array) -> Bits:
        """Where in one encoded example each rule holds: (rules, rows, columns), by the patch's top left.

        A rule with no window has one row and one column.
        """
        raise NotImplementedError(f"{type(self).__name__} has no rules")

    def described_rules(
        self, features: Sequence[str], outputs: Sequence[str], count: int
    ) -> list[tuple[str, float]]:
        """For rules that ``Rule`` cannot hold: the best few in words, each with its coverage."""
        return []

    def described_votes(
        self, example: Array, features: Sequence[str], outputs: Sequence[str]
    ) -> list[tuple[str, Floats]]:
        """For such rules: those that hold on one encoded example, each with its part of every class sum."""
        return []
