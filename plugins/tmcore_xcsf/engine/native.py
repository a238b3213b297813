"""Hand kernels the engine as one pointer, and let them call any part's kernels by address.

The type is the same for every choice of parts, so the trial loop is compiled once. The block that is
pointed to borrows from Python, which must keep the arrays and the kernels alive.
"""

from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from tmcore_xcsf.compiling import entry, primitive
from tmcore_xcsf.engine.fields import DATA, KERNELS

Engine: TypeAlias = Any
BLOCK_WORDS = 1024


class _EngineType(types.Type):
    pass


class _KernelType(types.Type):
    """The address of the kernel that has this name in ``KERNELS``."""


register_model(_EngineType)(models.OpaqueModel)
register_model(_KernelType)(lambda manager, kind: models.PrimitiveModel(manager, kind, ir.IntType(64)))
_ENGINE = _EngineType("XCSFEngine")
_FIELDS = DATA | {name: _KernelType(name) for name in KERNELS}


@infer_getattr
class _Fields(AttributeTemplate):
    key = _ENGINE

    def generic_resolve(self, engine: Any, name: str) -> Any:  # type: ignore[override]
        return _FIELDS.get(name)


def _field(context: Any, builder: Any, block: Any, name: str) -> Any:
    layout = ir.LiteralStructType([context.get_value_type(kind) for kind in _FIELDS.values()])
    assert context.get_abi_sizeof(layout) <= 8 * BLOCK_WORDS
    fields = builder.bitcast(block, layout.as_pointer())
    return cgutils.gep_inbounds(builder, fields, 0, list(_FIELDS).index(name))


lower_getattr_generic(_EngineType)(
    lambda context, builder, _, block, name: builder.load(_field(context, builder, block, name))
)


@primitive
def engine_at(_: Any, address: Any) -> Any:
    return _ENGINE(types.int64), lambda _c, builder, _s, args: builder.inttoptr(args[0], cgutils.voidptr_t)


@primitive
def call(_: Any, kernel: Any, arguments: Any) -> Any:
    """Call a part's kernel with a tuple. Its exceptions propagate; one that is absent gives zero."""
    expected = KERNELS[kernel.name]

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, args[1]), arguments, expected.args, strict=True)
        values = [context.cast(builder, *argument) for argument in given]
        kind = context.call_conv.get_function_type(expected.return_type, expected.args)
        result = cgutils.alloca_once_value(builder, context.get_constant_null(expected.return_type))
        with builder.if_then(cgutils.is_not_null(builder, args[0])):
            function = builder.inttoptr(args[0], kind.as_pointer())
            status, value = context.call_conv.call_function(
                builder, function, expected.return_type, expected.args, values
            )
            with cgutils.if_unlikely(builder, status.is_error):
                context.call_conv.return_status_propagate(builder, status)
            builder.store(value, result)
        return builder.load(result)

    return expected.return_type(kernel, arguments), emit


def _borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The value without its owner, so that kernels which count references have nothing to count."""
    if isinstance(kind, types.BaseTuple):
        members = zip(cast(Any, kind), cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(builder, kind, [_borrowed(context, builder, *each) for each in members])
    if isinstance(kind, types.Array | types.NumPyRandomGeneratorType):
        proxy = cgutils.create_struct_proxy(kind)(context, builder, value=value)
        proxy.meminfo = cgutils.get_null_value(proxy.meminfo.type)
        return proxy._getvalue()
    return value


@primitive
def _store(_: Any, engine: Any, values: Any) -> Any:
    assert tuple(values) == (*DATA.values(), *[types.int64] * len(KERNELS))

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        for name, kind, value in zip(_FIELDS, values, cgutils.unpack_tuple(builder, args[1]), strict=True):
            builder.store(_borrowed(context, builder, kind, value), _field(context, builder, args[0], name))
        return context.get_dummy_value()

    return types.void(engine, values), emit


@entry
def fill_block(address: int, values: tuple[Any, ...]) -> None:
    """Write a value for each of ``DATA``, then an address for each of ``KERNELS``."""
    _store(engine_at(address), values)
