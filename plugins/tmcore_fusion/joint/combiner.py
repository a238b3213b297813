"""The joint combiner, and what it keeps."""

import numpy as np

from tmcore import Array, Floats, Reweighting, RuleCombiner, RuleLessons, State
from tmcore_fusion.combiners import add_members
from tmcore_fusion.joint.settings import JointSettings


class Joint(RuleCombiner[JointSettings]):
    """Give every rule of every member a whole weight for each class, fitted together by gradient descent.

    The rules themselves stay as they are, and so do the members' own weights.
    """

    rules: list[Array]
    weights: list[Array]
    unit: float
    """What a weight of 1 adds to a class's log-odds."""
    bias: Floats

    def fit_rules(self, lessons: RuleLessons) -> None:
        from tmcore_fusion.joint.fitting import fit_weights

        selections, weights, bias = fit_weights(lessons, self.settings)
        whole, self.unit = _quantised(weights, self.settings.max_weight)
        coverage = np.concatenate([selection.coverage for selection in selections])
        # Rounding must not move a class's mean sum.
        self.bias = bias + (coverage[:, None] * (weights - self.unit * whole)).sum(axis=0)
        ends = np.cumsum([len(selection.coverage) for selection in selections])
        self.rules, self.weights = [], []
        for selection, own in zip(selections, np.split(whole, ends[:-1]), strict=True):
            used = np.flatnonzero(own.any(axis=1))
            self.rules.append(selection.rules[used].astype(np.int32))
            self.weights.append(own[used])

    def reweightings(self) -> list[Reweighting]:
        return [Reweighting(*pair) for pair in zip(self.rules, self.weights, strict=True)]

    def combine(self, sums: Floats) -> Floats:
        return self.unit * add_members(sums) + self.bias

    def contributions(self, sums: Floats) -> Floats:
        """The members share the bias."""
        return self.unit * sums + self.bias / len(sums)

    def set_state(self, state: State) -> None:
        """The team checks the rules and the weights against its members."""
        self.rules, self.weights = ([np.asarray(a) for a in state[name]] for name in ("rules", "weights"))
        self.unit, self.bias = float(state["unit"]), np.asarray(state["bias"], np.float64)
        if not (0 < self.unit < np.inf and self.bias.ndim == 1 and np.isfinite(self.bias).all()):
            raise ValueError("the unit or the bias of the weights is wrong")


def _quantised(weights: Floats, largest: int) -> tuple[Array, float]:
    """Whole weights, and the unit at which rounding and clipping lose least."""

    def whole(unit: float) -> Array:
        rounded: Array = np.clip(np.rint(weights / unit), -largest, largest).astype(np.int8)
        return rounded

    units = (np.abs(weights).max(initial=0) or 1.0) / largest * 0.8 ** np.arange(14)
    unit = float(min(units, key=lambda unit: np.square(weights - unit * whole(unit)).sum()))
    return whole(unit), unit
