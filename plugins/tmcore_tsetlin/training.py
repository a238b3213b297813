"""One pass over the examples, shared out among threads.

A *bank* is the clauses of one class or target. Given the order of the examples, banks do not interact.
So each is trained on its own, with no locks, and the model is the same on any number of threads.
A *column* is one class, target or label, with a weight for each clause of its bank. In a coalesced machine
all columns share one bank.
"""

from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import NamedTuple

import numpy as np

from tmcore import Array, advance

MAX_WEIGHT = 2**24
"""Sums of such weights stay exact as floats, for any number of clauses that is allowed."""
STOP, DONE = 0, 8
"""Places in the control array of a kernel: Python sets the first, and the kernel counts visits in the second."""
STINT = 4096
"""The most visits to one bank in one task. Taking turns keeps the threads busy and the banks level."""
OWN_COLUMN, ANY_RIVAL, FOCUSED_RIVAL, EVERY_LABEL = range(4)
"""What a visit teaches: the bank's one column; or in a shared bank, a class and one rival, or all labels."""


class Feedback(NamedTuple):
    T: int
    s: float
    max_literals: int
    boost: bool
    weighted: bool
    regression: bool
    teaching: int = OWN_COLUMN
    absent_share: float = 1.0
    """What the chance of feedback is multiplied by for a label that the example lacks."""


class Drop(NamedTuple):
    """The chances that a clause, and that a literal, is left out of a pass."""

    clause: float = 0.0
    literal: float = 0.0


NO_DROP = Drop()


class Bank(NamedTuple):
    """The clauses that a kernel trains in place."""

    automata: Array
    """(clauses, slots)."""
    weights: Array
    """(columns, clauses padded to a multiple of 64)."""
    real: Array
    """For each word, a bit for each slot that is read. The automata of the others move, to no effect."""
    hidden: Array
    """How many literals each clause includes that are not read, but count towards its budget."""


class Visits(NamedTuple):
    """The examples that one bank learns from, in order."""

    rows: Array
    goals: Array
    """The vote to move towards: T or -T for a class, and from 0 to T for a target.

    For a shared bank it is the example's class, or a row of words with a bit for each label.
    """
    keys: Array
    """A random word, from which all of the visit's draws follow."""


Stint = tuple[int, Visits]
"""A bank, and some of its visits."""
Train = Callable[[int, Visits, Array], None]


def plan_stints(banks: Array, rows: Array, goals: Array, stream: np.random.Generator) -> list[Stint]:
    """Group visits by their bank, keeping their order within it."""
    order = np.argsort(banks, kind="stable")
    columns = rows[order], goals[order], stream.integers(1 << 62, size=len(order))
    turns, start = [], 0
    for bank, count in enumerate(np.bincount(banks).tolist()):
        parts = -(-count // STINT)
        for part in range(parts):
            span = slice(start + count * part // parts, start + count * (part + 1) // parts)
            turns.append((part / parts, bank, Visits(*(column[span] for column in columns))))
        start += count
    return [(bank, visits) for _, bank, visits in sorted(turns, key=lambda turn: turn[:2])]


def run_here(train: Train, stints: list[Stint]) -> None:
    """For a pass too short to repay starting a thread."""
    for bank, visits in stints:
        train(bank, visits, np.zeros(DONE + 1, np.int64))
    advance(1.0)


def run_on_threads(train: Train, stints: list[Stint], threads: int) -> None:
    """Report progress from this thread. On any exception, the kernels stop after their current visit."""
    controls = np.zeros((len(stints), 2 * DONE), np.int64)
    total, reported = sum(len(visits.rows) for _, visits in stints), 0

    def work(bank: int, visits: Visits, control: Array, previous: Future[None] | None) -> None:
        if previous:
            previous.result()
        if not control[STOP]:
            train(bank, visits, control)

    with ThreadPoolExecutor(threads) as pool:
        try:
            latest: dict[int, Future[None]] = {}
            for (bank, visits), control in zip(stints, controls, strict=True):
                latest[bank] = pool.submit(work, bank, visits, control, latest.get(bank))
            pending = set(latest.values())
            while pending:
                finished, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                done = int(controls[:, DONE].sum())
                advance((done - reported) / total)
                reported = done
        finally:
            controls[:, STOP] = 1
