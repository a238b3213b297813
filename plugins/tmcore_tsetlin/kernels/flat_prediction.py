"""Prediction without convolution: each clause is evaluated on 256 examples at once."""

from typing import Any, NamedTuple

import numpy as np

from tmcore import Array
from tmcore_tsetlin.buffers import aligned
from tmcore_tsetlin.kernels.includes import include_masks, list_slots
from tmcore_tsetlin.kernels.simd import load, store
from tmcore_tsetlin.kernels.transposing import fill_literal_table
from tmcore_tsetlin.kernels.words import entry, inline, item, put
from tmcore_tsetlin.layout import Layout

BLOCK = 256
_ONE_PER_BYTE = 0x0101010101010101


class Clauses(NamedTuple):
    """The non-empty clauses, in runs of up to 255 that have the same bank and weight."""

    bounds: Array
    """Clause ``k`` includes ``slots[bounds[k] : bounds[k + 1]]``, padded by repeats to a multiple of four."""
    slots: Array
    numbers: Array
    """Each clause's place among the non-empty ones, in the machine's own order."""
    run_bounds: Array
    run_banks: Array
    run_weights: Array


class Predictor:
    """A machine's clauses, compiled. It never changes, so threads may share it."""

    rows_per_task = 4 * BLOCK

    def __init__(self, layout: Layout, automata: Array, weights: Array) -> None:
        self._layout, self._banks = layout, len(automata)
        masks, sizes = include_masks(layout, automata)
        used = np.flatnonzero(sizes)
        banks, weights = used // automata.shape[1], weights.ravel()[used]
        numbers = np.lexsort(
            (sizes[used], weights, banks)
        )  # equal lengths together spare the branch predictor
        banks, weights = banks[numbers], weights[numbers]
        starts = np.arange(len(used)) % 255 == 0
        starts[1:] |= (np.diff(banks) != 0) | (weights[1:] != weights[:-1])
        run_bounds = np.append(np.flatnonzero(starts), len(used))
        bounds, slots = list_slots(masks[used[numbers]])
        self._clauses = Clauses(bounds, slots, numbers, run_bounds, banks[starts], weights[starts])
        self.rules = len(used)

    def class_sums(self, rows: Array, sums: Array) -> None:
        """Add to ``sums``, which is int64 and shaped (rows, banks)."""
        self._run(rows, sums, np.empty((0, 0), np.uint8))

    def outputs(self, rows: Array, outputs: Array) -> None:
        """Fill the booleans ``outputs``, shaped (rows, rules)."""
        for first in range(0, len(rows), BLOCK):
            block, bits = rows[first : first + BLOCK], np.empty((self.rules, BLOCK // 8), np.uint8)
            self._run(block, np.zeros((len(block), self._banks), np.int64), bits)
            by_row = np.ascontiguousarray(bits.T)
            outputs[first : first + BLOCK] = np.unpackbits(by_row, 0, len(block), "little")

    def matches(self, row: Array) -> Array:
        """For one example, booleans shaped (rules, 1, 1)."""
        outputs = np.empty((1, self.rules), np.bool_)
        self.outputs(row[None], outputs)
        return outputs.reshape(-1, 1, 1)

    def _run(self, rows: Array, sums: Array, bits: Array) -> None:
        table, counts = aligned((self._layout.slots, BLOCK // 64), np.int64), aligned((BLOCK,), np.uint8)
        totals = np.empty((self._banks, BLOCK), np.int64)
        _predict(self._clauses, rows, np.arange(len(rows)), table, counts, totals, sums, bits)


@inline
def _firing(clauses: Clauses, clause: int, table: Array) -> Any:
    slots, start = clauses.slots, item(clauses.bounds, clause)
    examples = load(table, 0, 4) | -1
    for k in range(start, item(clauses.bounds, clause + 1), 4):
        first = load(table, 4 * item(slots, k), 4) & load(table, 4 * item(slots, k + 1), 4)
        examples &= first & load(table, 4 * item(slots, k + 2), 4) & load(table, 4 * item(slots, k + 3), 4)
    return examples


@entry
def _predict(
    clauses: Clauses,
    rows: Array,
    numbers: Array,
    table: Array,
    counts: Array,
    totals: Array,
    sums: Array,
    bits: Array,
) -> None:
    for first in range(0, len(rows), BLOCK):
        fill_literal_table(rows, numbers[first : first + BLOCK], counts, table)
        for k in range(totals.size):
            put(totals, k, 0)
        for run in range(len(clauses.run_banks)):
            for k in range(BLOCK):
                put(counts, k, 0)
            for clause in range(clauses.run_bounds[run], clauses.run_bounds[run + 1]):
                examples = _firing(clauses, clause, table)
                if len(bits):
                    store(bits, 32 * item(clauses.numbers, clause), examples)
                for bit in range(8):  # byte k of part `bit` counts for example 8k + bit
                    store(
                        counts,
                        32 * bit,
                        load(counts, 32 * bit, examples) + ((examples >> bit) & _ONE_PER_BYTE),
                    )
            at, weight = BLOCK * clauses.run_banks[run], item(clauses.run_weights, run)
            for k in range(BLOCK):
                put(totals, at + k, item(totals, at + k) + weight * item(counts, k))
        for row in range(min(BLOCK, len(rows) - first)):
            for bank in range(len(totals)):
                sums[first + row, bank] += totals[bank, (row & 7) * 32 + (row >> 3)]
