"""Vectors whose lanes are all ones or all zeros. With AVX-512, LLVM keeps them in mask registers."""

from typing import Any

from llvmlite import ir
from numba import types

from tmcore_tsetlin.kernels.simd import intrinsic


@intrinsic
def spread(_: Any, word: Any, like: Any) -> Any:
    """A lane for each bit of a word, in the type of ``like``, which has 64 lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sext(builder.bitcast(args[0], ir.VectorType(ir.IntType(1), 64)), args[1].type)

    return like(types.int64, like), emit


def _comparison(sign: str, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sext(builder.icmp_unsigned(sign, *args), args[0].type)

    return vector(vector, vector), emit


@intrinsic
def below(_: Any, vector: Any, limit: Any) -> Any:
    return _comparison("<", vector)


@intrinsic
def equal(_: Any, vector: Any, other: Any) -> Any:
    return _comparison("==", vector)
