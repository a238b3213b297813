"""One network as both condition and action."""

from tmcore import Space
from tmcore_xcsf.conditions import action_bits
from tmcore_xcsf.conditions.neural import NeuralCondition


class RuleNetwork(NeuralCondition):
    """A network whose first output decides the match, and whose next outputs spell the action in binary."""

    gives_action = True
    act = staticmethod(action_bits.act)

    def outputs(self, space: Space) -> int:
        return action_bits.outputs_needed(space)
