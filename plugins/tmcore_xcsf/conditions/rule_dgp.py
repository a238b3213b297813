"""One graph as both condition and action."""

from tmcore import Space
from tmcore_xcsf.conditions import action_bits
from tmcore_xcsf.conditions.dgp import Graph


class RuleGraph(Graph):
    """A graph whose first node decides the match, and whose next nodes spell the action in binary."""

    gives_action = True
    act = staticmethod(action_bits.act)

    def outputs(self, space: Space) -> int:
        return action_bits.outputs_needed(space)
