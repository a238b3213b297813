"""XCSF for classes, as regression on one output for each class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from tmcore import Array, DataError, Floats, Space, State, Units
from tmcore_xcsf.checks import data_errors
from tmcore_xcsf.settings import ClassifierSettings
from tmcore_xcsf.spaces import units_between
from tmcore_xcsf.supervised import SupervisedXCSF

_LEAST_SUPPORT = 1e-3


def _labels(y: Any, warn: bool = False) -> Array:
    with data_errors():
        labels = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=warn)
        if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
            raise ValueError("y mixes text with numbers, or has missing labels.")
        check_classification_targets(labels)
    return np.array(labels.tolist()) if labels.dtype == object else np.asarray(labels)


class XCSFClassifier(ClassifierMixin, SupervisedXCSF[ClassifierSettings]):  # type: ignore[misc]
    """Evolve rules that each estimate the classes' shares in one region of the inputs.

    >>> x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> XCSFClassifier(pop_size=200, trials=5000, random_state=0).fit(x, y).predict([[1, 0]]).tolist()
    ['differ']
    """

    task = "classification"

    def _describe_targets(self, settings: ClassifierSettings, y: Any, classes: Any) -> tuple[Units, State]:
        known = np.unique(_labels(y) if classes is None else np.array(list(classes)))
        names = [label if isinstance(label, str) else f"class {label}" for label in known.tolist()]
        return units_between(names, np.zeros(len(known)), np.ones(len(known))), {"classes": known}

    def _scaled_targets(self, y: Any, space: Space, labels: State, classes: Any = None) -> Floats:
        given, known = _labels(y, warn=True), labels["classes"]
        if classes is not None and np.unique(classes).tolist() != known.tolist():
            raise DataError(
                f"classes is {np.unique(classes).tolist()}, but the first call had {known.tolist()}."
            )
        if unknown := set(np.unique(given).tolist()) - set(known.tolist()):
            raise DataError(
                f"y has the label {min(unknown)!r}, which is new. Give the first call all the classes."
            )
        return np.asarray(given[:, None] == known, np.float64)

    def _checked_labels(self, labels: Mapping[str, Any], space: Space) -> State:
        classes = np.array(labels["classes"])
        if classes.dtype.kind not in "biufUS":
            raise ValueError("'classes' should be text or numbers")
        if classes.shape != (len(space.outputs),) or not np.array_equal(classes, np.unique(classes)):
            raise ValueError("'classes' should have one label for each output, in order")
        return super()._checked_labels(labels, space) | {"classes": classes}

    @property
    def classes_(self) -> Array:
        self._fitted()
        return np.asarray(self._labels["classes"])

    def predict(self, x: Any) -> Array:
        best = self.class_sums(x).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, x: Any) -> Floats:
        """The outputs, floored just above zero and made to sum to 1. They are not calibrated."""
        sums = self.class_sums(x)
        sums += np.maximum(0, 2 * _LEAST_SUPPORT - sums.max(axis=1, keepdims=True))
        support = np.maximum(sums, _LEAST_SUPPORT)
        return np.asarray(support / support.sum(axis=1, keepdims=True))
