"""A machine's clauses as rules that people can read."""

import numpy as np

from tmcore import Array, Rule, Window
from tmcore_tsetlin.layout import Layout
from tmcore_tsetlin.machine import Machine


def read_rules(machine: Machine, vote_values: Array) -> list[Rule]:
    """One rule for each clause that includes a literal. A vote adds ``vote_values[bank]`` to its output."""
    layout, rules = machine.layout, []
    for bank, value in enumerate(vote_values.tolist()):
        included = layout.to_plain(machine.automata[bank]).reshape(machine.clauses, 2, -1) >= 128
        for clause in np.flatnonzero(included.any(axis=(1, 2))):
            present, absent = (
                tuple(signs[: layout.groups[0]].nonzero()[0].tolist()) for signs in included[clause]
            )
            weight = value * int(machine.weights[bank, clause])
            rules.append(Rule(bank, weight, present, absent, _window(layout, included[clause])))
    return rules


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
