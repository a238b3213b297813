"""An XCSF condition that is laid out for speed.

A row holds a centre for each input, and then a radius for each. ``index`` copies them to ``scratch``
input by input, with all the rules side by side, so that the compiler can match several rules at once.
"""

import numpy as np
from pydantic import Field, model_validator

from tmcore import Condition, Layout, Settings, kernel

RADIUS_MIN, RADIUS_MAX, P_MUTATE, MUTATION_SIZE = range(4)
SMALLEST_RADIUS = 1e-3


class DiamondSettings(Settings):
    radius_min: float = Field(0.05, ge=SMALLEST_RADIUS, description="A new rule's least radius.")
    radius_max: float = Field(0.5, description="A new rule's greatest radius.")
    p_mutate: float = Field(0.1, ge=0, le=1, description="Chance that a gene mutates.")
    mutation_size: float = Field(0.05, ge=0, le=1, description="The deviation of a mutation.")

    @model_validator(mode="after")
    def _rising(self):
        if self.radius_max < self.radius_min:
            raise ValueError("radius_max should be at least radius_min.")
        return self


@kernel
def _draw_radii(rules, rule):
    row, params = rules.rows[rule], rules.params
    for gene in range(len(row) // 2, len(row)):
        row[gene] = params[RADIUS_MIN] + rules.rng.random() * (params[RADIUS_MAX] - params[RADIUS_MIN])


class Diamond(Condition[DiamondSettings]):
    """Match when the inputs lie, on average, within one radius of a centre."""

    def layout(self, space):
        settings, width = self.settings, 2 * len(space.inputs)
        params = [settings.radius_min, settings.radius_max, settings.p_mutate, settings.mutation_size]
        return Layout(width, params=params, scratch_per_rule=width + 1)

    @staticmethod
    @kernel
    def randomize(rules, rule):
        for i in range(rules.rows.shape[1] // 2):
            rules.rows[rule, i] = rules.rng.random()
        _draw_radii(rules, rule)

    @staticmethod
    @kernel
    def cover(rules, rule, x, action):
        for i in range(len(x)):
            rules.rows[rule, i] = x[i]
        _draw_radii(rules, rule)
        return True

    @staticmethod
    @kernel
    def index(rules, rule):
        slots, width = rules.rows.shape
        for i in range(width // 2):
            rules.scratch[(2 * i + 1) * slots + rule] = rules.rows[rule, i]
            rules.scratch[(2 * i + 2) * slots + rule] = 1 / rules.rows[rule, width // 2 + i]

    @staticmethod
    @kernel
    def match(rules, count, x, out):
        slots, distances = len(rules.rows), rules.scratch[:count]
        distances[:] = 0.0
        for i in range(len(x)):
            centres, scales = rules.scratch[(2 * i + 1) * slots :], rules.scratch[(2 * i + 2) * slots :]
            value = x[i]
            for rule in range(count):
                distances[rule] += abs(centres[rule] - value) * scales[rule]
        found = np.uint32(0)  # unsigned, which spares numba's test for a negative index
        for rule in range(count):
            out[found] = rule  # always written, and kept if it matches: no branch to guess wrong
            found += np.uint32(distances[rule] <= len(x))
        return np.int64(found)

    @staticmethod
    @kernel
    def cross(rules, first, second):
        a, b, crossed = rules.rows[first], rules.rows[second], False
        for gene in range(len(a)):
            if rules.rng.random() < 0.5:
                a[gene], b[gene], crossed = b[gene], a[gene], True
        return crossed

    @staticmethod
    @kernel
    def mutate(rules, rule):
        row, changed = rules.rows[rule], False
        for gene in range(len(row)):
            if rules.rng.random() < rules.params[P_MUTATE]:
                moved = row[gene] + rules.rng.normal(0.0, rules.params[MUTATION_SIZE])
                row[gene] = min(max(moved, 0.0), 1.0) if gene < len(row) // 2 else max(moved, SMALLEST_RADIUS)
                changed = True
        return changed

    @staticmethod
    @kernel
    def more_general(rules, general, specific, out):
        """One diamond holds another if it holds the other's farthest corner."""
        inputs = rules.rows.shape[1] // 2
        for pair in range(len(out)):
            outer, inner = rules.rows[general[pair]], rules.rows[specific[pair]]
            to_centre = to_corner = 0.0
            for i in range(inputs):
                to_centre += abs(outer[i] - inner[i]) / outer[inputs + i]
                to_corner = max(to_corner, inputs * inner[inputs + i] / outer[inputs + i])
            out[pair] = to_centre + to_corner <= inputs

    def check(self, rows, space):
        if (rows[:, len(space.inputs) :] < SMALLEST_RADIUS / 2).any():
            raise ValueError(f"a radius should be at least {SMALLEST_RADIUS}")

    def to_json(self, row, space):
        centre, radius = row.reshape(2, -1)
        return {
            "centre": space.inputs.to_user(centre).tolist(),
            "radius": (radius * space.inputs.span).tolist(),
        }

    def from_json(self, data, row, space):
        return np.concatenate([space.inputs.from_user(data["centre"]), data["radius"] / space.inputs.span])

    def describe(self, row, space):
        terms = zip(space.inputs.names, *self.to_json(row, space).values(), strict=True)
        return "near " + ", ".join(f"{name} = {centre:.3g} ± {radius:.2g}" for name, centre, radius in terms)
