"""Convolution turned inside out: for each literal, the set of patches in which it holds.

A set is a column of 32-bit words, one for each row of patches; wider images have several strips of
32 columns. The table has one plane for each (column in the patch, channel, sign). A literal's row in the
patch is an offset into its plane. Position literals never reach the table: they become a rectangle.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from tmcore import Array
from tmcore_tsetlin.buffers import aligned
from tmcore_tsetlin.kernels.simd import any_set, load, store, top_bits
from tmcore_tsetlin.kernels.words import bits_at, highest_bit, inline, item, lowest_bit, prefetch, put
from tmcore_tsetlin.layout import Layout

# A clause's outline: the bounds of its list of offsets into the table, and its rectangle (ends excluded).
START, STOP, TOP, BOTTOM, LEFT, RIGHT = range(6)
OUTLINE = 8
_ROWS_THEN_NONE = np.repeat(np.array([0xFFFFFFFF, 0], np.uint32), 32)


class Grid(NamedTuple):
    height: int
    width: int
    channels: int
    patch_height: int
    patch_width: int
    rows: int
    """The patches down the image."""
    columns: int
    plane: int
    """The length of a plane in the table."""
    strip: int
    """The length of a strip in the table."""
    row_word: int
    """The first word of automata for the patch's row; the pixels' words come before it."""
    column_word: int
    words: int
    offsets: Array
    """For each pixel slot, where its set starts in a strip."""


class Tables(NamedTuple):
    pixels: Array
    """Up to 32 channels of each pixel."""
    channels: Array
    """(channels, words across, plane): each channel's rows as bits."""
    literals: Array


@functools.lru_cache(maxsize=32)
def grid_of(layout: Layout) -> Grid:
    assert layout.patch is not None
    (height, width, channels), (patch_height, patch_width) = layout.image, layout.patch
    plane = height + -height % 8
    row_word, column_word = layout.first_words[1:3]
    word, negated, lane = np.unravel_index(np.arange(64 * row_word), (row_word, 2, 32))
    row, in_row = np.divmod(32 * word + lane, patch_width * channels)
    offsets = ((2 * in_row + negated) * plane + row).astype(np.uint32)
    strip = 2 * patch_width * channels * plane
    sizes = (height, width, channels, patch_height, patch_width, *layout.positions, plane, strip)
    return Grid(*sizes, row_word, column_word, layout.words, offsets)


def new_tables(grid: Grid) -> Tables:
    return Tables(
        np.zeros(grid.height * grid.width + 32, np.uint32),
        np.zeros((grid.channels, (grid.width + 31) // 32 + 1, grid.plane), np.uint32),
        aligned(((grid.columns + 31) // 32 * grid.strip + 32,), np.uint32),
    )


@inline
def _split_channels(grid: Grid, image: Array, tables: Tables) -> None:
    across = tables.channels.shape[1]
    for first in range(0, grid.channels, 32):
        for pixel in range(grid.height * grid.width if grid.channels > 1 else 0):
            put(tables.pixels, pixel, bits_at(image, pixel * grid.channels + first))
        for word in range(across - 1):
            for row in range(grid.height):
                pixel, at = row * grid.width + 32 * word, (first * across + word) * grid.plane + row
                if grid.channels == 1:
                    put(tables.channels, at, bits_at(image, pixel))
                    continue
                count = min(32, grid.channels - first)
                lanes = load(tables.pixels, pixel, 32) << (32 - count)
                for channel in range(count - 1, -1, -1):
                    put(tables.channels, at + channel * across * grid.plane, top_bits(lanes))
                    lanes = lanes + lanes


@inline
def fill_table(grid: Grid, image: Array, tables: Tables) -> None:
    """Bits for patches that are not in the image are left arbitrary; the rectangles mask them."""
    _split_channels(grid, image, tables)
    at = 0
    for left in range(0, grid.columns, 32):
        for column in range(left, left + grid.patch_width):
            for channel in range(grid.channels):
                source = (channel * tables.channels.shape[1] + (column >> 5)) * grid.plane
                for row in range(0, grid.plane, 8):
                    low = load(tables.channels, source + row, 8) >> (column & 31)
                    high = load(tables.channels, source + grid.plane + row, 8) << 1 << (~column & 31)
                    store(tables.literals, at + row, low | high)
                    store(tables.literals, at + grid.plane + row, ~(low | high))
                at += 2 * grid.plane


@inline
def _span(masks: Array, first: int, last: int, size: int) -> tuple[int, int]:
    """The positions that one thermometer's included literals allow. Feature k is ``position > k``."""
    low, high = 0, size
    for word in range(last - first):
        above, not_above = (
            item(masks, first + word) & 0xFFFFFFFF,
            (item(masks, first + word) >> 32) & 0xFFFFFFFF,
        )
        low = 32 * word + highest_bit(above) + 1 if above else low
        high = min(high, 32 * word + lowest_bit(not_above) + 1 if not_above else size)
    return low, high


@inline
def set_rectangle(grid: Grid, masks: Array, outlines: Array, clause: int) -> None:
    at = clause * grid.words
    top, bottom = _span(masks, at + grid.row_word, at + grid.column_word, grid.rows)
    left, right = _span(masks, at + grid.column_word, at + grid.words, grid.columns)
    put(outlines, clause * OUTLINE + TOP, top)
    put(outlines, clause * OUTLINE + BOTTOM, bottom)
    put(outlines, clause * OUTLINE + LEFT, left)
    put(outlines, clause * OUTLINE + RIGHT, right)


@inline
def _columns(outlines: Array, at: int, left: int) -> Any:
    """The clause's columns in the strip that starts at ``left``, as bits."""
    low, high = item(outlines, at + LEFT) - left, item(outlines, at + RIGHT) - left
    return (-1 << min(32, max(0, low))) & ~(-1 << min(32, max(0, high)))


@inline
def _narrowed(blocks: int, rows: int, table: Array, base: int, offsets: Array, start: int, stop: int) -> Any:
    """The patches in ``rows`` rows from ``base`` on where all the listed literals hold, as four blocks of 8 rows.

    ``blocks`` is a constant at each call, so the blocks beyond it cost nothing. They come out empty.
    """
    last = load(_ROWS_THEN_NONE, 24 + 8 * blocks - rows, 8)
    a = last if blocks == 1 else last | -1
    b = last if blocks == 2 else last | -1 if blocks > 2 else last & 0
    c = last if blocks == 3 else last | -1 if blocks > 3 else last & 0
    d = last if blocks == 4 else last & 0
    while start < stop:
        for k in range(4):
            at = base + item(offsets, start + k)
            a &= load(table, at, 8)
            b &= load(table, at + 8, 8)
            c &= load(table, at + 16, 8)
            d &= load(table, at + 24, 8)
        start += 4
    return a, b, c, d


@inline
def _in_tile(rows: int, table: Array, base: int, offsets: Array, start: int, stop: int) -> Any:
    if rows <= 8:
        return _narrowed(1, rows, table, base, offsets, start, stop)
    if rows <= 16:
        return _narrowed(2, rows, table, base, offsets, start, stop)
    if rows <= 24:
        return _narrowed(3, rows, table, base, offsets, start, stop)
    return _narrowed(4, rows, table, base, offsets, start, stop)


@inline
def fire(grid: Grid, table: Array, outlines: Array, offsets: Array, order: Array, fired: Array) -> None:
    """Set ``fired`` to 255 for the clauses that hold in some patch, one tile of 32 × 32 patches at a time."""
    for clause in range(len(outlines)):
        put(fired, clause, 0)
    for left in range(0, grid.columns, 32):
        for tile_top in range(0, grid.rows, 32):
            for k in range(len(outlines)):
                clause = item(order, k)
                at = clause * OUTLINE
                top = max(tile_top, item(outlines, at + TOP))
                rows = min(tile_top + 32, item(outlines, at + BOTTOM)) - top
                columns = _columns(outlines, at, left)
                if rows <= 0 or not columns or item(fired, clause):
                    continue
                base = (left >> 5) * grid.strip + top
                start, stop = item(outlines, at + START), item(outlines, at + STOP)
                a, b, c, d = _in_tile(rows, table, base, offsets, start, stop)
                put(fired, clause, 255 * any_set((a | b | c | d) & columns))


def new_matches(grid: Grid) -> Array:
    """Room for ``find_matches``: (strips, rows padded to a multiple of 32)."""
    return aligned(((grid.columns + 31) // 32, grid.rows + -grid.rows % 32), np.uint32)


@inline
def find_matches(
    grid: Grid, table: Array, outlines: Array, offsets: Array, clause: int, matches: Array
) -> None:
    """Every patch in which one clause holds."""
    at = clause * OUTLINE
    for strip in range(len(matches)):
        for top in range(0, grid.rows, 32):
            before = min(32, max(0, item(outlines, at + TOP) - top))
            until = min(32, max(0, item(outlines, at + BOTTOM) - top))
            start, stop = item(outlines, at + START), item(outlines, at + STOP)
            a, b, c, d = _narrowed(4, 32, table, strip * grid.strip + top, offsets, start, stop)
            for k, block in enumerate((a, b, c, d)):
                inside = load(_ROWS_THEN_NONE, 32 + 8 * k - until, 8) & ~load(_ROWS_THEN_NONE, 32 + 8 * k - before, 8)
                store(matches, strip * matches.shape[1] + top + 8 * k, block & inside & _columns(outlines, at, 32 * strip))
