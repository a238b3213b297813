"""An XCSF action that depends on the input. A row holds an input's number, and two actions."""

import numpy as np
from pydantic import Field

from tmcore import Action, Layout, Settings, kernel

INPUT, IF_LOW, IF_HIGH = range(3)
P_MUTATE = 3


class SwitchSettings(Settings):
    p_mutate: float = Field(0.05, ge=0, le=1, description="Chance that a gene is drawn afresh.")


@kernel
def _draw(rules, rule, gene):
    rules.rows[rule, gene] = int(rules.rng.random() * rules.params[gene])


@kernel
def _gene_for(rules, rule, x):
    return IF_HIGH if x[int(rules.rows[rule, INPUT])] > 0.5 else IF_LOW


class Switch(Action[SwitchSettings]):
    """Advocate one action in the lower half of an input's range, and another in the upper half."""

    def layout(self, space):
        return Layout(3, params=[len(space.inputs), space.actions, space.actions, self.settings.p_mutate])

    @staticmethod
    @kernel
    def randomize(rules, rule):
        for gene in range(3):
            _draw(rules, rule, gene)

    @staticmethod
    @kernel
    def cover(rules, rule, x, action):
        for gene in range(3):
            _draw(rules, rule, gene)
        rules.rows[rule, _gene_for(rules, rule, x)] = action
        return True

    @staticmethod
    @kernel
    def act(rules, chosen, x, out):
        for rule in chosen:
            out[rule] = int(rules.rows[rule, _gene_for(rules, rule, x)])

    @staticmethod
    @kernel
    def mutate(rules, rule):
        changed = False
        for gene in range(3):
            if rules.rng.random() < rules.params[P_MUTATE]:
                _draw(rules, rule, gene)
                changed = True
        return changed

    def check(self, rows, space):
        """Kernels check no bounds, and ``act`` uses the first gene as an index."""
        inputs, actions = range(len(space.inputs)), range(space.actions)
        if not (np.isin(rows[:, INPUT], inputs).all() and np.isin(rows[:, IF_LOW:], actions).all()):
            raise ValueError("a switch names an input or an action that does not exist")

    def describe(self, row, space):
        return f"{row[IF_HIGH]:.0f} if {space.inputs.names[int(row[INPUT])]} is high, else {row[IF_LOW]:.0f}"
