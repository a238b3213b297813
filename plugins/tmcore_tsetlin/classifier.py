"""The Tsetlin machine classifier."""

import copy
import reprlib
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from sklearn.base import ClassifierMixin

from tmcore import Array, DataError, Divisible, Floats, Packed, Part, State, Task
from tmcore_tsetlin.estimator import TsetlinLearner
from tmcore_tsetlin.inputs import check_labels, label_array, pack_bits
from tmcore_tsetlin.parts import SomeBanks, SomeClasses
from tmcore_tsetlin.settings import ClassifierSettings, OneLabelSettings
from tmcore_tsetlin.training import Stint, plan_stints

S = TypeVar("S", bound=OneLabelSettings)


class Classifier(ClassifierMixin, TsetlinLearner[S]):  # type: ignore[misc]
    """A machine that gives each row one label."""

    task: ClassVar[Task] = "classification"
    classes_: Array

    def class_sums(self, x: Any) -> Floats:
        return self._fitted().votes(self._rows(x), self.n_jobs).astype(np.float64)

    def predict(self, x: Any) -> Array:
        best: Array = self.class_sums(x).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, x: Any) -> Floats:
        """The class sums; for two classes, as scikit-learn has it, the second less the first."""
        sums = self.class_sums(x)
        return sums[:, 1] - sums[:, 0] if sums.shape[1] == 2 else sums

    def get_state(self) -> State:
        return {**self._machine_state(), "classes": self.classes_.copy()}

    def set_state(self, state: State) -> None:
        classes = label_array(state.get("classes"), "'classes'")
        if len(classes) == 0 or not np.array_equal(classes, np.unique(classes)):
            raise ValueError("'classes' should be sorted labels, none repeated")
        self._take_machine(self._machine_from(state, len(classes)), state)
        self.classes_ = classes

    def _learn(self, x: Any, y: Any, classes: Any, *, afresh: bool) -> None:
        settings = self.settings
        declared = None if classes is None else np.unique(label_array(classes, "classes"))
        if afresh or self._machine is None:
            packed = pack_bits(x)
            rows, labels = packed.rows, check_labels(y, len(packed))
            known = np.unique(labels) if declared is None else declared
            targets = _class_indices(labels, known)
            self._start(x, packed, len(known))
            self.classes_ = known
        else:
            self._check_unchanged(settings)
            if declared is not None and not np.array_equal(declared, self.classes_):
                raise DataError(
                    f"classes is {_brief(declared)}, but the first call had {_brief(self.classes_)}."
                )
            rows = self._rows(x)
            targets = _class_indices(check_labels(y, len(rows)), self.classes_)
        for _ in range(settings.epochs if afresh else 1):
            self._train(settings, rows, self._plan(settings, targets))
        if afresh:
            self._fitted().predictor(rows)

    @abstractmethod
    def _plan(self, settings: S, targets: Array) -> list[Stint]:
        """The next pass."""

    def _order(self, settings: S, targets: Array, stream: np.random.Generator) -> Array:
        """The rows of a pass."""
        order = stream.permutation(len(targets))
        if settings.balanced:
            order = stream.permutation(order[_balanced_sample(targets[order], stream)])
        return order


class TsetlinClassifier(Classifier[ClassifierSettings], Divisible):
    """A Tsetlin machine (Granmo, arXiv 1804.01508), with convolution if it has a ``patch``.

    >>> x = [[0, 0], [0, 1], [1, 0], [1, 1]] * 50
    >>> y = ["same", "differ", "differ", "same"] * 50
    >>> TsetlinClassifier(clauses=20, random_state=0).fit(x, y).predict([[0, 1], [1, 1]]).tolist()
    ['differ', 'same']
    """

    def divide(self, example_shape: tuple[int, ...], classes: int, count: int) -> list[Part]:
        if self._machine is None:
            self._start(None, Packed(np.empty(0), tuple(example_shape)), classes)
            self.classes_ = np.arange(classes)
        parts: list[Part] = []
        for numbers in np.array_split(np.arange(classes), min(count, classes)):
            learner = copy.copy(self).set_params(n_jobs=1)
            learner._machine = banks = SomeBanks(self._fitted(), range(numbers[0], numbers[-1] + 1))
            parts.append(SomeClasses(learner, banks))
        return parts

    def join(self, parts: Sequence[Part]) -> None:
        for part in parts:
            cast(SomeClasses, part).banks.return_to(self._fitted())

    def _plan(self, settings: ClassifierSettings, targets: Array) -> list[Stint]:
        """Each example raises the vote of its class, and lowers that of one other."""
        stream, classes = self._fitted().stream(), len(self.classes_)
        order, sides = self._order(settings, targets, stream), min(2, classes)
        banks = np.repeat(targets[order], sides)
        if sides == 2:
            banks[1::2] = (banks[1::2] + stream.integers(1, classes, len(order))) % classes
        goals = np.tile([settings.threshold, -settings.threshold][:sides], len(order))
        return plan_stints(banks, np.repeat(order, sides), goals, stream)


def _brief(labels: Array) -> str:
    return reprlib.repr(labels.tolist())


def _class_indices(labels: Array, classes: Array) -> Array:
    indices = np.searchsorted(classes, labels)
    unknown = labels[classes.take(indices, mode="clip") != labels] if len(classes) else labels
    if len(unknown):
        raise DataError(
            f"y has the label {unknown.item(0)!r}, but the classes are {_brief(classes)}. "
            "Name them all as classes= in the first call of partial_fit."
        )
    return indices


def _balanced_sample(targets: Array, stream: np.random.Generator) -> Array:
    """As many rows as there are, an equal share from each class, with as few repeats as that allows."""
    by_class = np.argsort(targets, kind="stable")
    ends = np.cumsum(1 / np.bincount(targets)[targets[by_class]])
    points = (np.arange(len(targets)) + stream.random()) * (ends[-1] / len(targets))
    sample: Array = by_class.take(np.searchsorted(ends, points), mode="clip")
    return sample
