"""An XCSF prediction in plain NumPy. With no ``@kernel`` it needs no compiling, and runs more slowly."""

import numpy as np
from pydantic import Field

from tmcore import Layout, Prediction, Settings


class RunningMedianSettings(Settings):
    step: float = Field(0.5, gt=0, le=1, description="The longest move, before the learning rate.")


class RunningMedian(Prediction[RunningMedianSettings]):
    """Step towards each target by a bounded amount, and so settle near their median."""

    def layout(self, space):
        return Layout(len(space.outputs), genes=len(space.outputs), params=[self.settings.step])

    @staticmethod
    def randomize(rules, rule):
        pass

    @staticmethod
    def compute(rules, chosen, x, out):
        out[:] = rules.rows[chosen]

    @staticmethod
    def update(rules, chosen, x, y, rates, out):
        out[:] = rules.rows[chosen]
        longest = rules.params[0] * rates[:, None]
        rules.rows[chosen] += np.clip(y - out, -longest, longest)
