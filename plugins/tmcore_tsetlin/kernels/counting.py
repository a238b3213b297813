"""Add up the weights of the clauses that fire, for 256 examples at once."""

from typing import NamedTuple

import numpy as np

from tmcore import Array
from tmcore_tsetlin.buffers import aligned
from tmcore_tsetlin.kernels.simd import load, store
from tmcore_tsetlin.kernels.words import entry, item, put

_ONE_PER_BYTE = 0x0101010101010101


class Runs(NamedTuple):
    """Clauses in runs that share a bank and a weight, and are short enough to be counted in bytes."""

    clauses: Array
    bounds: Array
    banks: Array
    weights: Array


def find_runs(banks: Array, weights: Array) -> Runs:
    clauses = np.lexsort((weights, banks))
    banks, weights = banks[clauses], weights[clauses]
    starts = np.arange(len(clauses)) % 255 == 0
    starts[1:] |= (np.diff(banks) != 0) | (np.diff(weights) != 0)
    return Runs(clauses, np.append(np.flatnonzero(starts), len(clauses)), banks[starts], weights[starts])


def count_votes(runs: Runs, fired: Array, banks: int) -> Array:
    """From 256 bits for each clause, the votes, shaped (256, banks)."""
    totals = np.zeros((banks, 8, 32), np.int64)
    _count(runs, fired, aligned((256,), np.uint8), totals)
    return totals.T.reshape(256, banks)


@entry
def _count(runs: Runs, fired: Array, counts: Array, totals: Array) -> None:
    for run in range(len(runs.banks)):
        for k in range(256):
            put(counts, k, 0)
        for k in range(runs.bounds[run], runs.bounds[run + 1]):
            examples = load(fired, 32 * item(runs.clauses, k), load(totals, 0, 4))
            for bit in range(8):  # byte j of part `bit` counts for example 8j + bit
                store(
                    counts, 32 * bit, load(counts, 32 * bit, examples) + ((examples >> bit) & _ONE_PER_BYTE)
                )
        at, weight = 256 * runs.banks[run], item(runs.weights, run)
        for k in range(256):
            put(totals, at + k, item(totals, at + k) + weight * item(counts, k))
