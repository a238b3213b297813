"""The coalesced Tsetlin machine classifier."""

from typing import ClassVar

import numpy as np

from tmcore import Array
from tmcore_tsetlin.classifier import Classifier
from tmcore_tsetlin.settings import CoalescedSettings
from tmcore_tsetlin.training import ANY_RIVAL, FOCUSED_RIVAL, Feedback, Stint, plan_stints


class CoalescedClassifier(Classifier[CoalescedSettings]):
    """One pool of clauses, each with a weight for every class (Glimsdal and Granmo, arXiv 2108.07594).

    >>> x = [[0, 0], [0, 1], [1, 0], [1, 1]] * 50
    >>> y = ["none", "one", "one", "both"] * 50
    >>> CoalescedClassifier(clauses=25, random_state=0).fit(x, y).predict([[0, 1], [1, 1]]).tolist()
    ['one', 'both']
    """

    _shared: ClassVar[bool] = True

    def _plan(self, settings: CoalescedSettings, targets: Array) -> list[Stint]:
        stream = self._fitted().stream()
        order = self._order(settings, targets, stream)
        return plan_stints(np.zeros_like(order), order, targets[order], stream)

    def _feedback(self, settings: CoalescedSettings) -> Feedback:
        return super()._feedback(settings)._replace(teaching=FOCUSED_RIVAL if settings.focused else ANY_RIVAL)
