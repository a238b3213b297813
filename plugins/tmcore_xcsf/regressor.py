"""XCSF for one or several numeric targets."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from tmcore import DataError, Floats, Space, State, Units
from tmcore_xcsf.checks import checked_numbers
from tmcore_xcsf.settings import RegressorSettings
from tmcore_xcsf.spaces import numbered, units_of
from tmcore_xcsf.supervised import SupervisedXCSF

_FARTHEST = 1e9


def _columns(y: Any) -> Floats:
    targets = checked_numbers(y, "y", ensure_2d=False, dtype=np.float64)
    return targets.reshape(len(targets), -1)


class XCSFRegressor(RegressorMixin, SupervisedXCSF[RegressorSettings]):  # type: ignore[misc]
    """Evolve rules that each fit the targets in one region of the inputs.

    >>> x = np.linspace(0, 1000, 200)[:, None]
    >>> model = XCSFRegressor(prediction="rls", pop_size=200, trials=10_000, random_state=0)
    >>> model.fit(x, abs(x[:, 0] - 500)).score(x, abs(x[:, 0] - 500)) > 0.99
    True
    """

    task = "regression"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _describe_targets(self, settings: RegressorSettings, y: Any, classes: Any) -> tuple[Units, State]:
        targets, flat = _columns(y), np.asarray(y).ndim == 1
        names = list(getattr(y, "columns", [getattr(y, "name", None)]))
        if not all(isinstance(name, str) for name in names):
            names = ["y"] if flat else numbered("y", targets.shape[1])
        return units_of(names, targets, settings.target_range, "target_range"), {"flat_target": flat}

    def _scaled_targets(self, y: Any, space: Space, labels: State, classes: Any = None) -> Floats:
        targets = _columns(y)
        if targets.shape[1] != len(space.outputs):
            raise DataError(
                f"y has {targets.shape[1]} columns, but the model has {len(space.outputs)} outputs."
            )
        scaled = space.outputs.from_user(targets)
        if np.abs(scaled).max() > _FARTHEST:
            raise DataError(
                f"y lies over {_FARTHEST:g} times its range away from it. Set a wider target_range."
            )
        return scaled

    def _checked_labels(self, labels: Mapping[str, Any], space: Space) -> State:
        flat = bool(labels.get("flat_target", True)) and len(space.outputs) == 1
        return super()._checked_labels(labels, space) | {"flat_target": flat}

    def predict(self, x: Any) -> Floats:
        values = self.class_sums(x)
        return values[:, 0] if self._labels["flat_target"] else values
