"""Match a bank of filters against every patch.

Pixels and weights are whole numbers, so the sums are exact on every instruction set.
"""

from typing import Any

import numba.extending
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from tmcore import Array, kernel
from tmcore_vision.responses_kernel import pool_row

_FILTERS, _PATCHES = 32, 2
"""How many of each are matched at once: few enough for the 16 registers of AVX2."""
_extending: Any = numba.extending
_I32, _I64, _FLOAT = ir.IntType(32), ir.IntType(64), ir.FloatType()


def in_blocks(weights: Array) -> Array:
    """(filters, ...) as (blocks, taps, filters in a block), padded with zeros."""
    padded = np.pad(weights.reshape(len(weights), -1), ((0, -len(weights) % _FILTERS), (0, 0)))
    return np.ascontiguousarray(padded.reshape(-1, _FILTERS, padded.shape[1]).swapaxes(1, 2), np.float32)


@_extending.intrinsic  # type: ignore[untyped-decorator]
def _match(_: Any, values: Any, step: Any, taps: Any, block: Any, scales: Any, out: Any) -> Any:
    """For each of a few patches, ``step`` apart: the positive parts of its scaled matches, then the negative."""
    vector = ir.VectorType(_FLOAT, _FILTERS)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values, taps, block, scales, out = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 2, 3, 4, 5)
        )

        def everywhere(array: Any, at: Any) -> Any:
            alone = builder.insert_element(vector(None), builder.load(builder.gep(array.data, [at])), _I32(0))
            return builder.shuffle_vector(alone, alone, ir.VectorType(_I32, _FILTERS)(None))

        def row(array: Any, at: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [at])

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(_PATCHES)]
        with cgutils.for_range(builder, taps.nitems) as tap:
            weights = builder.load(row(block, tap.index), align=4)
            at = builder.load(builder.gep(taps.data, [tap.index]))
            for total in sums:
                product = builder.fmul(everywhere(values, at), weights, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
                at = builder.add(at, args[1])
        for patch, total in enumerate(sums):
            scaled = builder.fmul(builder.load(total), everywhere(scales, _I64(patch)))
            for half, signed in enumerate((scaled, builder.fneg(scaled))):
                part = builder.select(builder.fcmp_ordered(">", signed, vector(None)), signed, vector(None))
                builder.store(part, row(out, _I64(2 * patch + half)), align=4)

    return types.void(values, types.int64, taps, block, scales, out), emit


@kernel(_nrt=False, error_model="numpy")
def _contrast_scales(
    image: Array, side: int, floor: float, unit: float, totals: Array, scales: Array
) -> None:
    """``unit`` over each patch's deviation, from running totals of the values and of their squares."""
    height, width, channels = image.shape
    for row in range(height):
        total = squares = 0
        for column in range(width):
            for channel in range(channels):
                value: Any = np.int64(image[row, column, channel])
                total, squares = total + value, squares + value * value
            totals[0, row + 1, column + 1] = totals[0, row, column + 1] + total
            totals[1, row + 1, column + 1] = totals[1, row, column + 1] + squares
    count = side * side * channels
    for row in range(len(scales)):
        top, bottom, top2, bottom2 = (
            totals[0, row],
            totals[0, row + side],
            totals[1, row],
            totals[1, row + side],
        )
        out = scales[row]
        for left in range(width - side + 1):
            right = np.uint64(left + side)
            total = bottom[right] - bottom[left] - top[right] + top[left]
            squares = bottom2[right] - bottom2[left] - top2[right] + top2[left]
            out[left] = np.float32(unit * count) / np.sqrt(
                np.float32(count * squares - total * total + (count * floor) ** 2)
            )


@kernel
def pool_matches(
    pixels: Array,
    blocks: Array,
    side: int,
    floor: float,
    unit: float,
    window: int,
    stride: int,
    by_max: bool,
    pooled: Array,
) -> None:
    _, height, width, channels = pixels.shape
    rows, columns, filters = height - side + 1, width - side + 1, pooled.shape[3] // 2
    columns += -columns % _PATCHES
    taps = (np.arange(side).reshape(-1, 1) * width * channels + np.arange(side * channels)).ravel()
    values = np.zeros((height * width + _PATCHES) * channels, np.float32)
    totals, scales = np.zeros((2, height + 1, width + 1), np.int64), np.zeros((rows, columns), np.float32)
    matches = np.empty((rows, columns, 2 * _FILTERS), np.float32)
    by_row, work = matches.reshape(rows, -1), np.empty((2, columns * 2 * _FILTERS), np.float32)
    for image in range(len(pixels)):
        flat = pixels[image].ravel()
        for k in range(len(flat)):
            values[k] = flat[k]
        _contrast_scales(pixels[image], side, floor, unit, totals, scales)
        for block in range(len(blocks)):
            _match_all(values, width, channels, taps, blocks[block], scales, matches)
            for row in range(pooled.shape[1]):
                pool_row(by_row, 2 * _FILTERS, row * stride, window, by_max, work)
                _deal(work[1], stride, block * _FILTERS, filters, pooled[image, row])


@kernel(_nrt=False)
def _match_all(
    values: Array, width: int, channels: int, taps: Array, block: Array, scales: Array, matches: Array
) -> None:
    for row in range(len(scales)):
        for column in range(0, scales.shape[1], _PATCHES):
            start = values[(row * width + column) * channels :]
            _match(start, channels, taps, block, scales[row, column:], matches[row, column])


@kernel(_nrt=False)
def _deal(windows: Array, stride: int, first: int, filters: int, cells: Array) -> None:
    """Put one block's responses in their places among all the filters'."""
    for column in range(len(cells)):
        for half in range(2):
            source = windows[(2 * column * stride + half) * _FILTERS :]
            out = cells[column, half * filters + first :]
            for k in range(min(_FILTERS, filters - first)):
                out[k] = source[k]
