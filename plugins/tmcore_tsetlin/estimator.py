"""What the Tsetlin learners share."""

import secrets
from abc import abstractmethod
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.exceptions import NotFittedError

from tmcore import (
    Array,
    Bits,
    DataError,
    Packed,
    Rule,
    SpecError,
    State,
    SupervisedLearner,
    require_memory,
    thread_count,
)
from tmcore_tsetlin.inputs import pack_bits
from tmcore_tsetlin.layout import Layout
from tmcore_tsetlin.machine import FIRST_WEIGHTS, Machine
from tmcore_tsetlin.reading import read_rules, rule_columns
from tmcore_tsetlin.settings import MachineSettings
from tmcore_tsetlin.training import Drop, Feedback, Stint

S = TypeVar("S", bound=MachineSettings)
_BYTES_A_WEIGHT = 64
"""With its place in the lists for prediction."""


class TsetlinLearner(SupervisedLearner[S]):
    """Reads bits: booleans, or 0 and 1 of any type. Without a patch, examples may have any shape."""

    needs_bits: ClassVar[bool] = True
    n_jobs: int | None
    _machine: Machine | None = None
    _shared: ClassVar[bool] = False
    """Whether all outputs share one pool of clauses."""

    @abstractmethod
    def _learn(self, x: Any, y: Any, classes: Any, *, afresh: bool) -> None:
        """Check everything, and only then train: anew for ``epochs`` passes, or on for one."""

    def fit(self, x: Any, y: Any) -> Self:
        """Start anew, and train for ``epochs`` passes."""
        self._learn(x, y, None, afresh=True)
        return self

    def partial_fit(self, x: Any, y: Any, classes: Any = None) -> Self:
        """One more pass. A classifier's first call needs ``classes`` unless ``y`` has them all."""
        self.refuse_if_compact()
        self._learn(x, y, classes, afresh=False)
        return self

    def pack(self, x: Array) -> Packed:
        return pack_bits(x)

    def useful_threads(self, classes: int) -> int:
        return 1 if self._shared else max(1, classes)

    def memory_needed(self, example_shape: tuple[int, ...], classes: int) -> int:
        settings, banks = self.settings, self.useful_threads(classes)
        layout = Layout(tuple(example_shape), settings.patch_shape)
        threads = min(banks, thread_count(settings.n_jobs))
        needed = Machine.memory_needed(layout, banks, settings.clauses, threads)
        if settings.drop_clause or settings.drop_literal:
            needed += 2 * threads * settings.clauses * layout.slots  # the copies that train
        return needed + (_BYTES_A_WEIGHT * classes * settings.clauses if self._shared else 0)

    def compact(self) -> None:
        self._fitted().compact = True

    @property
    def is_compact(self) -> bool:
        return self._machine is not None and self._machine.compact

    def reseed(self, random_state: int) -> None:
        self._fitted().seed = int(random_state)

    def rules(self) -> list[Rule]:
        """The clauses that include a literal, class by class. The others never fire in prediction.

        A shared clause is listed for each class for which its weight is not 0.
        """
        return read_rules(self._fitted(), self._vote_values())

    def rule_columns(self) -> Array:
        return rule_columns(self._fitted())

    def rule_outputs(self, x: Any) -> Bits:
        return self._fitted().outputs(self._rows(x), self.n_jobs)

    def rule_bits(self, x: Any) -> Array:
        rows = self._rows(x)
        return self._fitted().predictor(rows).bits(rows)

    def rule_matches(self, example: Array) -> Bits:
        machine, rows = self._fitted(), self._rows(np.asarray(example)[None])
        return machine.predictor(rows).matches(rows[0])

    def __sklearn_is_fitted__(self) -> bool:
        return self._machine is not None

    @property
    def n_features_in_(self) -> int:
        return int(np.prod(self._fitted().layout.example_shape))

    def _vote_values(self) -> Array:
        """What one vote adds to each output."""
        return np.ones(self._fitted().columns)

    def _fitted(self) -> Machine:
        if self._machine is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._machine

    def _rows(self, x: Any) -> Array:
        """Packed examples that the fitted machine can read."""
        layout, packed = self._fitted().layout, pack_bits(x)
        if _without_lone_channel(packed.example_shape) != _without_lone_channel(layout.example_shape):
            raise DataError(
                f"The examples have shape {packed.example_shape}, "
                f"but the machine was fitted on shape {layout.example_shape}."
            )
        names, known = _column_names(x), getattr(self, "feature_names_in_", None)
        if names is not None and known is not None and (names != known).any():
            at = np.flatnonzero(names != known)[0]
            raise DataError(
                f"Column {at} is '{names[at]}', but the machine was fitted with '{known[at]}' there."
            )
        return packed.rows

    def _start(self, x: Any, packed: Packed, columns: int) -> None:
        """Replace the machine by an untrained one."""
        settings = self.settings
        needed = self.memory_needed(packed.example_shape, columns)
        require_memory(
            needed, f"A Tsetlin machine of {columns} × {settings.clauses:,} clauses", "Use fewer clauses."
        )
        seed = secrets.randbits(63) if settings.random_state is None else settings.random_state
        layout = Layout(packed.example_shape, settings.patch_shape)
        machine = Machine(layout, np.broadcast_to(1, (columns, settings.clauses)), seed, shared=self._shared)
        if self._shared:
            machine.weights[:] = machine.side_stream(FIRST_WEIGHTS).choice([1, -1], machine.weights.shape)
        elif self.task == "classification":
            machine.weights[:, settings.clauses // 2 :] = -1
        self._machine = machine
        self.__dict__.pop("feature_names_in_", None)
        if (names := _column_names(x)) is not None:
            self.feature_names_in_ = names

    def _machine_state(self) -> State:
        self._check_unchanged(self.settings)  # the state is saved beside the settings, so they must agree
        names = getattr(self, "feature_names_in_", None)
        return {**self._fitted().get_state(), "feature_names": None if names is None else names.tolist()}

    def _machine_from(self, state: State, columns: int) -> Machine:
        settings = self.settings
        return Machine.from_state(state, settings.patch_shape, columns, settings.clauses, self._shared)

    def _take_machine(self, machine: Machine, state: State) -> None:
        names = state.get("feature_names", ())
        if names is not None and np.shape(names) != machine.layout.example_shape[:1]:
            raise ValueError("'feature_names' should have one name for each column")
        self._machine = machine
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = np.array(names, object)

    def _check_unchanged(self, settings: S) -> None:
        machine = self._fitted()
        if (settings.clauses, settings.patch_shape) != (machine.clauses, machine.layout.patch):
            raise SpecError(
                "'clauses' or 'patch' has changed since the machine was fitted. Call fit to start anew."
            )

    def _feedback(self, settings: S) -> Feedback:
        return Feedback(
            T=settings.threshold,
            s=settings.s,
            max_literals=settings.max_literals or self._fitted().layout.literals,
            boost=settings.boost,
            weighted=settings.learns_weights,
            regression=self.task == "regression",
        )

    def _train(self, settings: S, rows: Array, stints: list[Stint]) -> None:
        drop = Drop(settings.drop_clause, settings.drop_literal)
        self._fitted().train(self._feedback(settings), rows, stints, settings.n_jobs, drop)


def _without_lone_channel(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape[:2] if shape[2:] == (1,) else shape


def _column_names(x: Any) -> Array | None:
    columns = list(getattr(x, "columns", ()))
    return np.array(columns, object) if columns and all(isinstance(name, str) for name in columns) else None
