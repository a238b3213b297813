"""The Fuzzy-Pattern classifier."""

import math
import reprlib
import secrets
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError

from tmcore import (
    Array,
    DataError,
    Floats,
    Packed,
    SpecError,
    State,
    SupervisedLearner,
    Task,
    require_memory,
    thread_count,
)
from tmcore_tsetlin.fuzzy.machine import FuzzyMachine
from tmcore_tsetlin.fuzzy.reading import clause_votes, telling_clauses
from tmcore_tsetlin.fuzzy.settings import FuzzySettings
from tmcore_tsetlin.inputs import check_labels, label_array, pack_bits

MAX_FEATURES = 10**9
"""Keeps the index of a literal within the kernels' 32 bits."""


class FuzzyPatternClassifier(ClassifierMixin, SupervisedLearner[FuzzySettings]):  # type: ignore[misc]
    """A Fuzzy-Pattern Tsetlin machine (arXiv 2508.08350): a clause loses one vote for each literal that fails.

    It reads bits, in examples of any shape.

    >>> x = [[0, 0], [0, 1], [1, 0], [1, 1]] * 50
    >>> y = ["same", "differ", "differ", "same"] * 50
    >>> FuzzyPatternClassifier(tolerance=1, random_state=0).fit(x, y).predict([[0, 1], [1, 1]]).tolist()
    ['differ', 'same']
    """

    task: ClassVar[Task] = "classification"
    needs_bits: ClassVar[bool] = True
    classes_: Array
    _machine: FuzzyMachine | None = None
    _columns: list[str] | None = None

    def fit(self, x: Any, y: Any) -> Self:
        """Start anew, and train for ``epochs`` passes."""
        return self._train(*self._start(x, y, None), self.settings.epochs)

    def partial_fit(self, x: Any, y: Any, classes: Any = None) -> Self:
        """One more pass. The first call needs ``classes`` unless ``y`` has them all."""
        self.refuse_if_compact()
        declared = None if classes is None else np.unique(label_array(classes, "classes"))
        if self._machine is None:
            return self._train(*self._start(x, y, declared), 1)
        if declared is not None and not np.array_equal(declared, self.classes_):
            raise DataError(f"classes is {_brief(declared)}, but the first call had {_brief(self.classes_)}.")
        rows = self._rows(x)
        return self._train(rows, _positions(check_labels(y, len(rows)), self.classes_), 1)

    def class_sums(self, x: Any) -> Floats:
        settings = self.settings
        return self._current().votes(settings.voting, self._rows(x), settings.n_jobs).astype(np.float64)

    def predict(self, x: Any) -> Array:
        best: Array = self.class_sums(x).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, x: Any) -> Floats:
        """The class sums; for two classes, as scikit-learn has it, the second less the first."""
        sums = self.class_sums(x)
        return sums[:, 1] - sums[:, 0] if sums.shape[1] == 2 else sums

    def pack(self, x: Array) -> Packed:
        return pack_bits(x)

    def useful_threads(self, classes: int) -> int:
        return max(1, classes)

    def memory_needed(self, example_shape: tuple[int, ...], classes: int) -> int:
        settings, features = self.settings, math.prod(example_shape)
        if features > MAX_FEATURES:
            raise DataError(f"An example has {features:,} bits, but the limit is {MAX_FEATURES:,}.")
        return FuzzyMachine.memory_needed(features, classes, settings.clauses, thread_count(settings.n_jobs))

    def compact(self) -> None:
        self._fitted().compact = True

    @property
    def is_compact(self) -> bool:
        return self._machine is not None and self._machine.compact

    def reseed(self, random_state: int) -> None:
        self._fitted().seed = int(random_state)

    def described_rules(
        self, features: Sequence[str], outputs: Sequence[str], count: int
    ) -> list[tuple[str, float]]:
        """The clauses that told their class from the rest best in the latest pass, a class at a time."""
        return telling_clauses(self._current(), self.settings.voting, features, outputs, count)

    def described_votes(
        self, example: Array, features: Sequence[str], outputs: Sequence[str]
    ) -> list[tuple[str, Floats]]:
        machine, row = self._current(), self._rows(np.asarray(example)[None])[0]
        bits = np.unpackbits(row, count=machine.features, bitorder="little").astype(np.bool_)
        return clause_votes(machine, self.settings.voting, bits, features)

    def get_state(self) -> State:
        return {
            **self._current().get_state(),
            "classes": self.classes_.copy(),
            "feature_names": self._columns,
        }

    def set_state(self, state: State) -> None:
        settings, classes = self.settings, label_array(state.get("classes"), "'classes'")
        if len(classes) == 0 or not np.array_equal(classes, np.unique(classes)):
            raise ValueError("'classes' should be sorted labels, none repeated")
        machine = FuzzyMachine.from_state(state, len(classes), settings.clauses, settings.include_at)
        names = state.get("feature_names", ())
        if names is not None and np.shape(names) != machine.example_shape[:1]:
            raise ValueError("'feature_names' should have one name for each column")
        self._machine, self.classes_, self._columns = machine, classes, names and list(names)

    def __sklearn_is_fitted__(self) -> bool:
        return self._machine is not None

    @property
    def n_features_in_(self) -> int:
        return self._fitted().features

    def _fitted(self) -> FuzzyMachine:
        if self._machine is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._machine

    def _current(self) -> FuzzyMachine:
        """The machine, provided that the settings still describe it."""
        machine, settings = self._fitted(), self.settings
        if (settings.clauses, settings.include_at) != (machine.clauses, machine.threshold):
            raise SpecError(
                "'clauses' or 'include_at' has changed since the machine was fitted. Call fit to start anew."
            )
        return machine

    def _rows(self, x: Any) -> Array:
        """Packed examples that the fitted machine can read."""
        shape, packed = self._fitted().example_shape, pack_bits(x)
        if packed.example_shape != shape:
            raise DataError(
                f"The examples have shape {packed.example_shape}, but the machine was fitted on shape {shape}."
            )
        for at, (name, known) in enumerate(zip(_header(x) or (), self._columns or (), strict=False)):
            if name != known:
                raise DataError(f"Column {at} is '{name}', but the machine was fitted with '{known}' there.")
        return packed.rows

    def _start(self, x: Any, y: Any, declared: Array | None) -> tuple[Array, Array]:
        """Check everything, and only then replace the machine by an untrained one."""
        settings, packed = self.settings, pack_bits(x)
        labels = check_labels(y, len(packed))
        classes = np.unique(labels) if declared is None else declared
        targets = _positions(labels, classes)
        require_memory(
            self.memory_needed(packed.example_shape, len(classes)),
            f"A Fuzzy-Pattern machine of {len(classes)} × {settings.clauses:,} clauses",
            "Use fewer clauses.",
        )
        seed = secrets.randbits(63) if settings.random_state is None else settings.random_state
        self._machine = FuzzyMachine(
            packed.example_shape, len(classes), settings.clauses, settings.include_at, seed
        )
        self.classes_, self._columns = classes, _header(x)
        return packed.rows, targets

    def _train(self, rows: Array, targets: Array, passes: int) -> Self:
        machine, settings = self._current(), self.settings
        for _ in range(passes):
            machine.train(
                settings.voting, settings.learning(machine.features), rows, targets, settings.n_jobs
            )
        return self


def _brief(labels: Array) -> str:
    return reprlib.repr(labels.tolist())


def _positions(labels: Array, classes: Array) -> Array:
    if len(unknown := labels[~np.isin(labels, classes)]):
        raise DataError(
            f"y has the label {unknown.item(0)!r}, but the classes are {_brief(classes)}. "
            "Name them all as classes= in the first call of partial_fit."
        )
    return np.searchsorted(classes, labels)


def _header(x: Any) -> list[str] | None:
    columns = list(getattr(x, "columns", ()))
    return columns if columns and all(isinstance(name, str) for name in columns) else None
