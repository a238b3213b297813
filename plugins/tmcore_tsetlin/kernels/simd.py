"""Explicit SIMD for numba.

These are generic LLVM vectors of unsigned lanes, so every instruction set gives the same results.
Vectors take ``& | ^ ~ + - * << >>``, also with a scalar on the right.
Arrays must be contiguous, and are indexed as if flat. Bounds are checked under ``NUMBA_BOUNDSCHECK=1``.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba.extending
from llvmlite import ir
from numba import types

_extending: Any = numba.extending
intrinsic: Callable[[Callable[..., Any]], Any] = _extending.intrinsic(prefer_literal=True)
I32, I64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, bits: int, lanes: int) -> None:
        self.bits, self.lanes = bits, lanes
        super().__init__(f"Vector({lanes} x {bits})")


def _llvm_type(vector: Vector) -> Any:
    return ir.VectorType(ir.IntType(vector.bits), vector.lanes)


_extending.register_model(Vector)(
    lambda manager, vector: _extending.models.PrimitiveModel(manager, vector, _llvm_type(vector))
)


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call an LLVM intrinsic."""
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, kind, name), args)


def address(context: Any, builder: Any, kind: Any, args: Any, target: Any, size: int) -> Any:
    """A pointer to ``size`` bytes of the array ``args[0]`` from element ``args[1]`` on, typed as ``target``."""
    fields, at = context.make_array(kind)(context, builder, args[0]), args[1]
    if context.enable_boundscheck:
        last = builder.add(at, I64((size - 1) // (kind.dtype.bitwidth // 8)))
        inside = [builder.icmp_unsigned("<", index, fields.nitems) for index in (at, last)]
        with builder.if_then(builder.not_(builder.and_(*inside)), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    return builder.bitcast(builder.gep(fields.data, [at]), target.as_pointer())


@intrinsic
def load(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """The elements from ``at`` on. ``lanes`` is a constant, or a vector of the type that is wanted."""
    vector = lanes if isinstance(lanes, Vector) else Vector(array.dtype.bitwidth, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size = vector.bits * vector.lanes // 8
        return builder.load(address(context, builder, array, args, _llvm_type(vector), size), align=1)

    return vector(array, types.int64, lanes), emit


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write a vector at element ``at``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        size = vector.bits * vector.lanes // 8
        builder.store(args[2], address(context, builder, array, args, args[2].type, size), align=1)

    return types.void(array, types.int64, vector), emit


def _pick(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def _operand(context: Any, builder: Any, kind: Any, value: Any, vector: Vector) -> Any:
    """``value`` as a vector: a scalar goes in every lane."""
    if isinstance(kind, Vector):
        return value
    lane = builder.trunc(context.cast(builder, value, kind, types.int64), ir.IntType(vector.bits))
    first = builder.insert_element(ir.Constant(_llvm_type(vector), None), lane, I32(0))
    return _pick(builder, first, first, [0] * vector.lanes)


def _define(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return left if isinstance(left, Vector) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = signature.args
        return emit(builder, args[0], _operand(context, builder, right, args[1], left))

    _extending.type_callable(function)(lambda _: typer)
    for right in (Vector, types.Integer):
        _extending.lower_builtin(function, Vector, right)(lower)


for _function, _emit in {
    operator.and_: ir.IRBuilder.and_,
    operator.iand: ir.IRBuilder.and_,
    operator.or_: ir.IRBuilder.or_,
    operator.ior: ir.IRBuilder.or_,
    operator.xor: ir.IRBuilder.xor,
    operator.add: ir.IRBuilder.add,
    operator.sub: ir.IRBuilder.sub,
    operator.mul: ir.IRBuilder.mul,
    operator.lshift: ir.IRBuilder.shl,
    operator.rshift: ir.IRBuilder.lshr,
}.items():
    _define(_function, _emit)
_extending.type_callable(operator.invert)(
    lambda _: lambda value: value if isinstance(value, Vector) else None
)
_extending.lower_builtin(operator.invert, Vector)(lambda _c, builder, _s, args: builder.not_(args[0]))


def _saturating(name: str, vector: Vector) -> Any:
    full_name = f"llvm.{name}.sat.v{vector.lanes}i{vector.bits}"
    return vector(vector, vector), lambda _c, builder, _s, args: call(builder, full_name, args[0].type, *args)


@intrinsic
def raised(_: Any, vector: Any, amount: Any) -> Any:
    """The sum, which stops at the largest value."""
    return _saturating("uadd", vector)


@intrinsic
def lowered(_: Any, vector: Any, amount: Any) -> Any:
    """The difference, which stops at zero."""
    return _saturating("usub", vector)


@intrinsic
def top_bits(_: Any, vector: Any) -> Any:
    """The top bit of each of up to 64 lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.icmp_signed("<", args[0], ir.Constant(args[0].type, None))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.lanes)), I64)

    return types.int64(vector), emit


@intrinsic
def literal_lanes(_: Any, features: Any) -> Any:
    """64 bytes of 255 or 0: the low 32 bits of ``features``, then their negations."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.bitcast(builder.trunc(args[0], I32), ir.VectorType(ir.IntType(1), 32))
        plain = builder.sext(flags, _llvm_type(Vector(8, 32)))
        return _pick(builder, plain, builder.not_(plain), list(range(64)))

    return Vector(8, 64)(types.int64), emit


@intrinsic
def any_set(_: Any, vector: Any) -> Any:
    """Whether any bit is set."""
    whole = ir.IntType(vector.bits * vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], whole), whole(0))

    return types.boolean(vector), emit
