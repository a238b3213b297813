"""An evolved network as a condition."""

from dataclasses import replace

from tmcore import Condition, Floats, Layout, Rules, Slots, Space
from tmcore_xcsf.chance import COVER_ATTEMPTS
from tmcore_xcsf.compiling import entry, inlined
from tmcore_xcsf.conditions.action_bits import decode, note_match
from tmcore_xcsf.networks.forward import forward, load_input
from tmcore_xcsf.networks.growth import draw_network
from tmcore_xcsf.networks.part import NetworkPart
from tmcore_xcsf.networks.records import network_of
from tmcore_xcsf.networks.settings import NetworkSettings


@inlined
def _decision(rules: Rules) -> int:
    network = network_of(rules.params, 0)
    return decode(rules.scratch, network.out, network.outputs, network.actions)


class NeuralCondition(NetworkPart[NetworkSettings], Condition[NetworkSettings]):
    """Match when the output of an evolved network is above 0.5."""

    def outputs(self, space: Space) -> int:
        return 1

    def layout(self, space: Space) -> Layout:
        return replace(super().layout(space), scratch_per_rule=1)

    @staticmethod
    @entry
    def cover(rules: Rules, rule: int, x: Floats, action: int) -> bool:
        load_input(rules, x)
        wanted = action if network_of(rules.params, 0).outputs > 1 else 0
        attempts, holds = 0, False
        while not holds and attempts < COVER_ATTEMPTS:
            draw_network(rules, rule, True)
            forward(rules, rule)
            attempts, holds = attempts + 1, _decision(rules) == wanted
        return holds

    @staticmethod
    @entry
    def match(rules: Rules, count: int, x: Floats, out: Slots) -> int:
        load_input(rules, x)
        found = 0
        for rule in range(count):
            forward(rules, rule)
            found = note_match(rules, rule, _decision(rules), out, found)
        return found
