"""A machine's clauses as rules that people can read."""

import numpy as np

from tmcore import Array, Rule, Window
from tmcore_tsetlin.layout import Layout
from tmcore_tsetlin.machine import Machine

Condition = tuple[tuple[int, ...], tuple[int, ...], Window | None]


def read_rules(machine: Machine, vote_values: Array) -> list[Rule]:
    """Column by column, a rule for each clause that includes a literal and has a weight other than 0.

    A vote adds ``vote_values[column]`` to its output.
    """
    conditions, rules = [_conditions(machine, bank) for bank in range(machine.banks)], []
    for column, value in enumerate(vote_values.tolist()):
        weights = machine.weights[column].tolist()
        for clause, condition in conditions[0 if machine.shared else column].items():
            if weights[clause]:
                rules.append(Rule(column, value * weights[clause], *condition))
    return rules


def rule_columns(machine: Machine) -> Array:
    """The output of each rule."""
    used = np.array([machine.layout.to_plain(bank).max(axis=1) >= 128 for bank in machine.automata])
    return np.nonzero(used & (machine.weights != 0))[0]


def _conditions(machine: Machine, bank: int) -> dict[int, Condition]:
    """By the number of each clause that includes a literal."""
    layout, conditions = machine.layout, {}
    included = layout.to_plain(machine.automata[bank]).reshape(machine.clauses, 2, -1) >= 128
    for clause in np.flatnonzero(included.any(axis=(1, 2))).tolist():
        present, absent = (
            tuple(signs[: layout.groups[0]].nonzero()[0].tolist()) for signs in included[clause]
        )
        conditions[clause] = present, absent, _window(layout, included[clause])
    return conditions


def _window(layout: Layout, included: Array) -> Window | None:
    if layout.patch is None:
        return None
    bits, rows, _ = layout.groups
    shape = (*layout.patch, layout.image[2])
    return Window(shape, _allowed(included[:, bits : bits + rows]), _allowed(included[:, bits + rows :]))


def _allowed(thermometer: Array) -> range:
    """The positions left by the included literals ``position > k`` and their negations."""
    above, not_above = (signs.nonzero()[0].tolist() for signs in thermometer)
    return range(max(above, default=-1) + 1, min(not_above, default=thermometer.shape[1]) + 1)
