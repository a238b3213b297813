"""Four floats at a time, for kernels.

``load`` gives a value that takes ``+ - * /`` and comparisons, with another or with a float. It is a
generic LLVM vector of a fixed width, so sums round the same way on every processor.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from tmcore import Floats
from tmcore_xcsf.compiling import inlined, primitive

LANES = 4
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)


class _LanesType(types.Type):
    pass


_lanes, _mask = _LanesType("Lanes"), _LanesType("LaneMask")
register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR if kind == _lanes else _FLAGS)
)


def padded(count: int) -> int:
    return count + -count % LANES


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT, LANES), None))


def _define(operation: Any, emit: Callable[..., Any], result: Any, operand: Any = _lanes) -> None:
    pairs = [(operand, operand), (operand, types.float64), (types.float64, operand)]
    type_callable(operation)(lambda _: lambda a, b: result if (a, b) in pairs else None)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *(arg if operand == _mask else _spread(builder, arg) for arg in args))

    for pair in pairs:
        lower_builtin(operation, *pair)(lower)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


_define(operator.add, ir.IRBuilder.fadd, _lanes)
_define(operator.sub, ir.IRBuilder.fsub, _lanes)
_define(operator.mul, ir.IRBuilder.fmul, _lanes)
_define(operator.truediv, ir.IRBuilder.fdiv, _lanes)
_define(operator.lt, _comparison("<"), _mask)
_define(operator.gt, _comparison(">"), _mask)
_define(operator.le, _comparison("<="), _mask)
_define(operator.eq, _comparison("=="), _mask)
_define(operator.and_, ir.IRBuilder.and_, _mask, _mask)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if context.enable_boundscheck:
        for index in (args[1], builder.add(args[1], args[1].type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [args[1]]), _VECTOR.as_pointer())


@primitive
def load(_: Any, array: Any, at: Any) -> Any:
    """The lanes that start at flat index ``at`` of a contiguous array."""
    return _lanes(array, types.intp), lambda *call: call[1].load(_address(*call), align=8)


@primitive
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, _lanes), emit


@primitive
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start moving a cache line closer. It reads nothing, so ``at`` may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(2), _INT(1)])  # to read, at level 2, as data
        return context.get_dummy_value()

    return types.void(array, types.intp), emit


@primitive
def spread(_: Any, value: Any) -> Any:
    """The same float in every lane."""
    return _lanes(types.float64), lambda _c, builder, _s, args: _spread(builder, args[0])


@primitive
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(args[0], _spread(builder, args[1]), _spread(builder, args[2]))

    return _lanes(_mask, yes, no), emit


@primitive
def total(_: Any, value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        halves = [ir.Constant(ir.VectorType(_INT, 2), half) for half in ([0, 1], [2, 3])]
        pair = builder.fadd(*(builder.shuffle_vector(args[0], args[0], half) for half in halves))
        return builder.fadd(*(builder.extract_element(pair, _INT(lane)) for lane in (0, 1)))

    return types.float64(_lanes), emit


@primitive
def bits(_: Any, mask: Any) -> Any:
    """A comparison's result as an integer, with the first lane in the lowest bit."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_mask), emit


@primitive
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.cttz(args[0], cgutils.true_bit)


@primitive
def index(_: Any, value: Any) -> Any:
    """A whole number that is known not to be negative, which spares numba's test for wrapping round."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = context.cast(builder, args[0], signature.args[0], types.int64)
        builder.assume(builder.icmp_signed(">=", whole, whole.type(0)))
        return whole

    return types.int64(value), emit


@inlined
def add_scaled(target: Floats, at: int, factor: float, source: Floats, start: int, count: int) -> None:
    lane = 0
    while lane < count:
        store(target, at + lane, load(target, at + lane) + factor * load(source, start + lane))
        lane += LANES
