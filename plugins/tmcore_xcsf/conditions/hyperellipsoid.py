"""Ellipsoids whose axes are parallel to the inputs'."""

from pydantic import Field

from tmcore import Bits, Floats, Rules, Slots, Space
from tmcore_xcsf.compiling import entry
from tmcore_xcsf.conditions.listing import WORD, list_matches
from tmcore_xcsf.conditions.regions import (
    GROUP,
    RATES,
    Region,
    RegionSettings,
    inputs_of,
    move_towards,
    put_in_group,
)
from tmcore_xcsf.lanes import LANES, bits, index, load, spread


class HyperellipsoidSettings(RegionSettings):
    inputs_per_rule: int | None = Field(
        3, ge=1, description="About how many inputs a new rule restricts. With null it restricts all."
    )


@entry
def _index(rules: Rules, rule: int) -> None:
    row, inputs = rules.rows[rule], inputs_of(rules)
    for i in range(inputs):
        put_in_group(rules, rule, i, row[RATES + i], 1.0 / row[RATES + inputs + i])


class Hyperellipsoid(Region[HyperellipsoidSettings]):
    """Match when the squared distances from the centre, each in units of its spread, sum to less than 1."""

    index = staticmethod(_index)

    @staticmethod
    @entry
    def match(rules: Rules, count: int, x: Floats, out: Slots) -> int:
        axes, found = rules.scratch, 0
        for first in range(0, count, WORD):
            word = 0
            for offset in range(0, min(WORD, count - first), GROUP):
                left = right = spread(0.0)
                at = (first + offset) * 2 * len(x)
                for i in range(len(x)):
                    a = (x[i] - load(axes, at)) * load(axes, at + GROUP)
                    b = (x[i] - load(axes, at + LANES)) * load(axes, at + GROUP + LANES)
                    left, right, at = left + a * a, right + b * b, at + 2 * GROUP
                word |= (bits(left < 1.0) | bits(right < 1.0) << LANES) << offset
            found = list_matches(word, first, count, out, found)
        return found

    @staticmethod
    @entry
    def more_general(rules: Rules, general: Slots, specific: Slots, out: Bits) -> None:
        """Whether the tips of one lie in the other, on each axis where they differ: nearly containment."""
        inputs = inputs_of(rules)
        for pair in range(len(out)):
            outer, inner, apart, contains = rules.rows[general[pair]], rules.rows[specific[pair]], 0.0, True
            for i in range(RATES, RATES + inputs):
                gap = (inner[i] - outer[i]) / outer[inputs + i]
                apart += gap * gap
            for i in range(RATES, RATES + inputs):
                if inner[i] != outer[i] or inner[inputs + i] != outer[inputs + i]:
                    gap = abs(inner[i] - outer[i]) / outer[inputs + i]
                    tip = gap + inner[inputs + i] / outer[inputs + i]
                    contains &= apart - gap * gap + tip * tip <= 1.0
            out[pair] = contains

    @staticmethod
    @entry
    def update(rules: Rules, chosen: Slots, x: Floats) -> None:
        for position in range(len(chosen)):
            move_towards(rules, index(chosen[position]), x)
            _index(rules, index(chosen[position]))

    def describe(self, row: Floats, space: Space) -> str:
        genes = self.to_json(row, space)
        axes = zip(space.inputs.names, genes["center"], genes["spread"], strict=True)
        terms = [f"(({name} {'+-'[at >= 0]} {abs(at):.6g}) / {reach:.4g})^2" for name, at, reach in axes]
        return " + ".join(terms) + " < 1"
