"""Operations on one 64-bit word. Words are signed, since numba turns mixed signs into floats."""

from collections.abc import Callable
from typing import Any

import numba.extending
from llvmlite import ir
from numba import types

from tmcore import kernel
from tmcore_tsetlin.kernels.simd import I32, I64, address, call, intrinsic

_OPTIONS = {"_nrt": False, "error_model": "numpy"}  # kernels allocate nothing, so they count no references
Decorator = Callable[[Callable[..., Any]], Any]
entry: Decorator = kernel(no_cfunc_wrapper=True, **_OPTIONS)
"""A kernel that Python calls."""
inline: Decorator = numba.extending.register_jitable(forceinline=True, **_OPTIONS)
"""A part of a kernel."""
apart: Decorator = numba.extending.register_jitable(**_OPTIONS)
"""A long loop of a kernel, which does better with the registers to itself."""


@intrinsic
def item(_: Any, array: Any, at: Any) -> Any:
    """``array.flat[at]`` as a word, without numba's test for a negative index."""
    width = array.dtype.bitwidth

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(address(context, builder, array, args, ir.IntType(width), width // 8))
        return context.cast(builder, value, array.dtype, types.int64)

    return types.int64(array, types.int64), emit


@intrinsic
def put(_: Any, array: Any, at: Any, value: Any) -> Any:
    """``array.flat[at] = value``, without numba's test for a negative index."""
    element = ir.IntType(array.dtype.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = address(context, builder, array, args, element, element.width // 8)
        builder.store(builder.trunc(args[2], element), target)

    return types.void(array, types.int64, types.int64), emit


@intrinsic
def word_at(_: Any, array: Any, at: Any) -> Any:
    """The eight bytes that start at element ``at``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, array, args, I64, 8), align=1)

    return types.int64(array, types.int64), emit


@intrinsic
def put_word(_: Any, array: Any, at: Any, word: Any) -> Any:
    """Write eight bytes from element ``at`` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, array, args, I64, 8), align=1)

    return types.void(array, types.int64, types.int64), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for the cache line of element ``at``. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        line = builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(8).as_pointer())
        call(builder, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(3), I32(1))

    return types.void(array, types.int64), emit


@intrinsic
def short_loop(_: Any) -> Any:
    """Keeps LLVM from vectorising the loop that calls it, which would only slow a loop of a few turns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)

    return types.void(), emit


def _unary(emit: Callable[[Any, Any], Any]) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, args: emit(builder, args[0])


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """The number of set bits."""
    return _unary(lambda builder, value: builder.ctpop(value))


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The index of the lowest set bit; 64 if there is none."""
    return _unary(lambda builder, value: builder.cttz(value, ir.IntType(1)(0)))


@intrinsic
def highest_bit(_: Any, word: Any) -> Any:
    """The index of the highest set bit; -1 if there is none."""
    return _unary(lambda builder, value: builder.sub(I64(63), builder.ctlz(value, ir.IntType(1)(0))))


@intrinsic
def without_lowest(_: Any, word: Any) -> Any:
    """The word with its lowest set bit cleared."""
    return _unary(lambda builder, value: builder.and_(value, builder.sub(value, I64(1))))


@intrinsic
def scrambled(_: Any, word: Any) -> Any:
    """Output number ``word`` of the generator SplitMix64."""

    def emit(builder: Any, value: Any) -> Any:
        for factor, shift in ((0x9E3779B97F4A7C15, 30), (0xBF58476D1CE4E5B9, 27), (0x94D049BB133111EB, 31)):
            value = builder.mul(value, I64(factor))
            value = builder.xor(value, builder.lshr(value, I64(shift)))
        return value

    return _unary(emit)


@inline
def low_bits(count: int) -> int:
    """A word whose lowest ``count`` bits are set: none below 1, and all from 64 on."""
    return -1 if count >= 64 else ~(-1 << max(count, 0))


@inline
def bits_at(packed: Any, bit: int) -> Any:
    """At least 57 bits of a byte string, from any bit on."""
    return word_at(packed, bit >> 3) >> (bit & 7)
