"""Banks of clauses: what a Tsetlin learner has learned, apart from the meaning of its outputs."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tmcore import Array, State, advance, thread_count
from tmcore_tsetlin.buffers import aligned
from tmcore_tsetlin.layout import Layout
from tmcore_tsetlin.training import DONE, MAX_WEIGHT, Feedback, Stint, Visits, run_here, run_on_threads

if TYPE_CHECKING:
    from tmcore_tsetlin.kernels.prediction import Predictor

_SHORT_PASS = 2_000_000
"""Visits × clauses × words that take a few milliseconds."""


class Machine:
    """``rows`` are always packed examples that fit the layout; the estimators see to that."""

    def __init__(self, layout: Layout, weights: Array, seed: int, passes: int = 0) -> None:
        """A machine with these weights, shaped (banks, clauses), whose clauses include nothing."""
        self.layout, self.seed, self.passes = layout, seed, passes
        self.banks, self.clauses = weights.shape
        self._padded_weights = np.zeros((self.banks, self.clauses + -self.clauses % 64), np.int32)
        self.weights[:] = weights
        self.automata = aligned((self.banks, self.clauses, layout.slots), np.uint8)
        self.automata.fill(127)
        self._predictor: Predictor | None = None

    @staticmethod
    def memory_needed(layout: Layout, banks: int, clauses: int, threads: int) -> int:
        """The automata, the larger of their include masks and the threads' lists, and the tables."""
        bank = clauses * (layout.slots + 300)
        table = 0 if layout.patch is None else layout.patch[1] * int(np.prod(layout.image)) // 2
        return banks * bank + max(banks * bank // 4, 3 * threads * bank) + threads * table

    @property
    def weights(self) -> Array:
        return self._padded_weights[:, : self.clauses]

    def stream(self) -> np.random.Generator:
        """The random numbers of the next pass."""
        return np.random.default_rng([self.passes, self.seed])

    def train(self, feedback: Feedback, rows: Array, stints: list[Stint], n_jobs: int | None) -> None:
        kernel = self._training_kernel(rows)

        def train_bank(bank: int, visits: Visits, control: Array) -> None:
            kernel(feedback, self.automata[bank], self._padded_weights[bank], rows, visits, control)

        visits = sum(len(visits.rows) for _, visits in stints)
        patches = self.layout.positions[0] * self.layout.positions[1]
        self.passes += 1
        try:
            if visits * (self.clauses + 100) * (self.layout.words + patches // 64) < _SHORT_PASS:
                run_here(train_bank, stints)
                return
            # Compile here, where Ctrl-C can interrupt it.
            nothing = Visits(*(column[:0] for column in stints[0][1]))
            kernel(
                feedback,
                self.automata[0, :0],
                self._padded_weights[0],
                rows,
                nothing,
                np.zeros(DONE + 1, np.int64),
            )
            run_on_threads(train_bank, stints, min(self.banks, thread_count(n_jobs)))
        finally:
            self._predictor = None

    def _training_kernel(self, rows: Array) -> Callable[..., None]:
        if self.layout.patch is None:
            from tmcore_tsetlin.kernels import flat_training

            return functools.partial(flat_training.train, self.layout)
        from tmcore_tsetlin.kernels import conv_training, nesting

        return functools.partial(conv_training.train, self.layout, nesting.nested_channels(self.layout, rows))

    def predictor(self, rows: Array) -> "Predictor":
        """The clauses compiled for these examples. They are kept until training or other examples undo them."""
        from tmcore_tsetlin.kernels import nesting, prediction

        nested = nesting.nested_channels(self.layout, rows) if self.layout.patch else ()
        if kept := self._predictor:
            nested = tuple(a and b for a, b in zip(nested, kept.nested, strict=True))
            if nested == kept.nested:
                return kept
        self._predictor = kept = prediction.Predictor(self.layout, self.automata, self.weights, nested)
        return kept

    def votes(self, rows: Array, n_jobs: int | None) -> Array:
        """The sum of the weights of the firing clauses, shaped (rows, banks)."""
        predictor, votes = self.predictor(rows), np.zeros((len(rows), self.banks), np.int64)
        _in_chunks(predictor.votes, rows, votes, predictor.rows_per_task, n_jobs)
        return votes

    def outputs(self, rows: Array, n_jobs: int | None) -> Array:
        """Which of the non-empty clauses fire, shaped (rows, rules)."""
        predictor = self.predictor(rows)
        outputs = np.empty((len(rows), predictor.rules), np.bool_)
        _in_chunks(predictor.outputs, rows, outputs, predictor.rows_per_task, n_jobs)
        return outputs

    def get_state(self) -> State:
        automata = np.empty((self.banks, self.clauses, self.layout.literals), np.uint8)
        for bank in range(self.banks):
            automata[bank] = self.layout.to_plain(self.automata[bank])
        return {
            "example_shape": list(self.layout.example_shape),
            "automata": automata,
            "weights": self.weights.copy(),
            "seed": self.seed,
            "passes": self.passes,
        }

    @classmethod
    def from_state(cls, state: State, patch: tuple[int, int] | None, banks: int, clauses: int) -> Self:
        """Raises ``ValueError`` unless the state is that of a machine with these sizes."""
        shape = state.get("example_shape")
        if not (isinstance(shape, list | tuple) and shape and all(type(n) is int and n > 0 for n in shape)):
            raise ValueError("'example_shape' should be a list of positive whole numbers")
        for name in ("seed", "passes"):
            if type(state.get(name)) is not int or state[name] < 0:
                raise ValueError(f"'{name}' should be a whole number, 0 or more")
        layout = Layout(tuple(shape), patch)
        automata = checked_array(state, "automata", np.uint8, (banks, clauses, layout.literals))
        weights = checked_array(state, "weights", np.int32, (banks, clauses))
        if not ((weights != 0) & (weights >= -MAX_WEIGHT) & (weights <= MAX_WEIGHT)).all():
            raise ValueError(f"'weights' should have magnitudes from 1 to {MAX_WEIGHT}")
        machine = cls(layout, weights, state["seed"], state["passes"])
        for bank in range(banks):
            machine.automata[bank] = layout.from_plain(automata[bank])
        return machine

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.get_state(), self.layout.patch, self.banks, self.clauses)


def checked_array(state: State, name: str, dtype: type, shape: tuple[int, ...]) -> Array:
    array = state.get(name)
    if not isinstance(array, np.ndarray) or array.dtype != dtype or array.shape != shape:
        found = f"{array.dtype} {array.shape}" if isinstance(array, np.ndarray) else type(array).__name__
        raise ValueError(f"'{name}' should be an array of {np.dtype(dtype)} {shape}, but it is {found}")
    return array


def _in_chunks(
    fill: Callable[[Array, Array], None], rows: Array, out: Array, size: int, n_jobs: int | None
) -> None:
    """Fill ``out`` from ``rows``, in pieces short enough for Ctrl-C to be heard."""

    def fill_from(first: int) -> None:
        fill(rows[first : first + size], out[first : first + size])

    starts = range(0, len(rows), size)
    if len(starts) < 2 or (threads := thread_count(n_jobs)) == 1:
        for first in starts:
            fill_from(first)
            advance(0.0)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        for _ in pool.map(fill_from, starts):
            advance(0.0)
    finally:
        pool.shutdown(cancel_futures=True)
