"""XCSF as a combiner: rules that say whom to trust for each pattern of confidences."""

from typing import Any

import numpy as np
from pydantic import Field, field_validator

from tmcore import Array, Choice, Combiner, Floats, Settings, State, build
from tmcore_fusion.combiners import add_members

_JUDGE = {"type": "xcsf", "prediction": "nlms", "pop_size": 500, "trials": 50_000, "random_state": 0}
_LEAST_TRUST = 0.01


class TrustSettings(Settings):
    learner: Choice = Field(_JUDGE, description="Changes to the XCSF regressor that judges the members.")

    @field_validator("learner")
    @classmethod
    def _a_regressor(cls, learner: Choice) -> Choice:
        learner = _JUDGE | learner if learner["type"] == _JUDGE["type"] else learner
        checked = build("learners", learner, "regression").settings
        return {**learner, **checked.model_dump(mode="json", include=set(learner))}


class Trust(Combiner[TrustSettings]):
    """Weigh each member by the chance that it is right, which XCSF learns from all the members' confidences.

    A confidence is the lead of the member's first class over its second.
    """

    learns = True
    _judge: Any

    def fit(self, sums: Floats, y: Array) -> None:
        self._judge = build("learners", self.settings.learner, "regression")
        self._judge.fit(_confidences(sums), (sums.argmax(axis=2) == y).T.astype(np.float64))

    def combine(self, sums: Floats) -> Floats:
        return add_members(self.contributions(sums))

    def contributions(self, sums: Floats) -> Floats:
        trust: Floats = np.clip(self._judge.class_sums(_confidences(sums)), _LEAST_TRUST, 1)
        parts: Floats = trust.T[:, :, None] * (sums - sums.mean(axis=2, keepdims=True))
        return parts

    def get_state(self) -> State:
        return {"judge": self._judge.get_state()}

    def set_state(self, state: State) -> None:
        self._judge = build("learners", self.settings.learner, "regression")
        self._judge.set_state(state["judge"])


def _confidences(sums: Floats) -> Floats:
    ordered = np.sort(sums, axis=2)
    return np.ascontiguousarray((ordered[..., -1] - ordered[..., -2]).T)
