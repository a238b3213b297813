"""Prediction with convolution: one table for each image, and every bank's clauses against it."""

from typing import NamedTuple

import numpy as np

from tmcore import Array
from tmcore_tsetlin.buffers import aligned
from tmcore_tsetlin.kernels import patches
from tmcore_tsetlin.kernels.includes import count_slots, include_masks, list_slots
from tmcore_tsetlin.kernels.nesting import essential, implied_by_next
from tmcore_tsetlin.kernels.patches import Grid, Tables, fill_table, find_matches, fire, set_rectangle
from tmcore_tsetlin.kernels.words import entry, item, put
from tmcore_tsetlin.layout import Layout


class Clauses(NamedTuple):
    """The non-empty clauses, by bank and then by height and length."""

    outlines: Array
    offsets: Array
    order: Array
    bank_bounds: Array
    weights: Array
    places: Array
    """Where each non-empty clause of the machine is in this order."""


class Predictor:
    """A machine's clauses, compiled for images whose channels are nested at least as ``nested`` says."""

    def __init__(self, layout: Layout, automata: Array, weights: Array, nested: tuple[bool, ...]) -> None:
        self.nested = nested
        self._grid = grid = patches.grid_of(layout)
        masks, sizes = include_masks(layout, automata)
        used = np.flatnonzero(sizes)
        masks, banks = essential(masks[used], implied_by_next(layout, nested)), used // automata.shape[1]
        outlines = aligned((len(used), patches.OUTLINE), np.int64)
        _set_rectangles(grid, masks, outlines)
        heights = (outlines[:, patches.BOTTOM] - outlines[:, patches.TOP] + 7) // 8
        order = np.lexsort((count_slots(masks[:, : grid.row_word]), heights, banks))
        bounds, slots = list_slots(masks[order, : grid.row_word])
        outlines[:] = outlines[order]
        outlines[:, patches.START], outlines[:, patches.STOP] = bounds[:-1], bounds[1:]
        self._clauses = Clauses(
            outlines,
            grid.offsets[slots],
            np.arange(len(used) + 8, dtype=np.int32),
            np.searchsorted(banks, np.arange(len(automata) + 1)),
            weights.ravel()[used[order]],
            np.argsort(order),
        )
        self.rules = len(used)
        self.rows_per_task = 1 + 2**30 // ((self.rules + 500) * max(1024, grid.rows * grid.columns))

    def class_sums(self, rows: Array, sums: Array) -> None:
        """Add to ``sums``, which is int64 and shaped (rows, banks)."""
        self._run(rows, sums, np.empty((0, 0), np.uint8))

    def outputs(self, rows: Array, outputs: Array) -> None:
        """Fill the booleans ``outputs``, shaped (rows, rules)."""
        self._run(rows, np.empty((len(rows), 0), np.int64), outputs.view(np.uint8))

    def matches(self, row: Array) -> Array:
        """For one image, booleans shaped (rules, rows of patches, columns of patches)."""
        grid = self._grid
        words = np.empty((self.rules, *patches.new_matches(grid).shape), np.uint32)
        _find_all_matches(grid, self._clauses, patches.new_tables(grid), row, words)
        by_row = np.ascontiguousarray(words[:, :, : grid.rows].transpose(0, 2, 1))
        return np.unpackbits(by_row.view(np.uint8), 2, grid.columns, "little").view(np.bool_)

    def _run(self, rows: Array, sums: Array, outputs: Array) -> None:
        fired = np.empty(self.rules, np.uint8)
        _predict(self._grid, self._clauses, patches.new_tables(self._grid), rows, fired, sums, outputs)


@entry
def _set_rectangles(grid: Grid, masks: Array, outlines: Array) -> None:
    for clause in range(len(outlines)):
        set_rectangle(grid, masks, outlines, clause)


@entry
def _predict(
    grid: Grid, clauses: Clauses, tables: Tables, rows: Array, fired: Array, sums: Array, outputs: Array
) -> None:
    for row in range(len(rows)):
        fill_table(grid, rows[row], tables)
        fire(grid, tables.literals, clauses.outlines, clauses.offsets, clauses.order, fired)
        for bank in range(sums.shape[1]):
            vote = 0
            for clause in range(clauses.bank_bounds[bank], clauses.bank_bounds[bank + 1]):
                vote += item(clauses.weights, clause) & -(item(fired, clause) >> 7)
            sums[row, bank] += vote
        for rule in range(outputs.shape[1]):
            put(outputs, row * outputs.shape[1] + rule, item(fired, item(clauses.places, rule)) >> 7)


@entry
def _find_all_matches(grid: Grid, clauses: Clauses, tables: Tables, image: Array, matches: Array) -> None:
    fill_table(grid, image, tables)
    for rule, clause in enumerate(clauses.places):
        find_matches(grid, tables.literals, clauses.outlines, clauses.offsets, clause, matches[rule])
