"""An evolved network as an action."""

from pydantic import Field

from tmcore import Action, Floats, Rules, Slots, Space
from tmcore_xcsf.chance import COVER_ATTEMPTS
from tmcore_xcsf.compiling import entry, inlined
from tmcore_xcsf.lanes import index
from tmcore_xcsf.networks.forward import forward, load_input
from tmcore_xcsf.networks.growth import draw_network
from tmcore_xcsf.networks.part import NetworkPart
from tmcore_xcsf.networks.records import network_of
from tmcore_xcsf.networks.settings import Layer, NetworkSettings


class NeuralActionSettings(NetworkSettings):
    layers: tuple[Layer, ...] = Field(
        (
            Layer(units=1, max_units=100, evolve=("weights", "connections", "units")),
            Layer(activation="linear", evolve=("weights", "connections")),
            Layer(type="softmax"),
        ),
        min_length=1,
        max_length=64,
        description="The layers, input side first.",
    )


@inlined
def _highest_output(rules: Rules) -> int:
    network, best = network_of(rules.params, 0), 0
    for action in range(network.outputs):
        if rules.scratch[network.out + action] > rules.scratch[network.out + best]:
            best = action
    return best


class NeuralAction(NetworkPart[NeuralActionSettings], Action[NeuralActionSettings]):
    """Advocate the action for which an evolved network has the highest output."""

    def outputs(self, space: Space) -> int:
        return space.actions

    @staticmethod
    @entry
    def cover(rules: Rules, rule: int, x: Floats, action: int) -> bool:
        load_input(rules, x)
        attempts, holds = 0, False
        while not holds and attempts < COVER_ATTEMPTS:
            draw_network(rules, rule, True)
            forward(rules, rule)
            attempts, holds = attempts + 1, _highest_output(rules) == action
        return holds

    @staticmethod
    @entry
    def act(rules: Rules, chosen: Slots, x: Floats, out: Slots) -> None:
        load_input(rules, x)
        for position in range(len(chosen)):
            forward(rules, index(chosen[position]))
            out[chosen[position]] = _highest_output(rules)
