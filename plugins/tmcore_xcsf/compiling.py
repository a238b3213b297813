"""How this package's kernels are compiled.

None of them allocates, so numba's reference counting is off: it would double the time to compile.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from tmcore import kernel

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INTERNAL: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}


def record_type(integers: str, floats: str = "") -> np.dtype[np.void]:
    """Named numbers that kernels reach through one pointer."""
    return np.dtype([(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()])


def primitive(definition: Callable[..., Any]) -> Any:
    """numba's ``intrinsic``, without its type: kernels leave out the first argument."""
    return intrinsic(definition)


def _once(dispatcher: Any) -> Any:
    """Stop numba from compiling a copy for each constant that a caller passes."""
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, names: template(tuple(map(types.unliteral, args)), names)
    return dispatcher


def entry(function: F) -> F:
    """A kernel that Python or the engine calls. It is cached on disk, with the helpers that it uses."""
    return cast(F, _once(kernel(function, **_OPTIONS)))


def helper(function: F) -> F:
    """A kernel that only other kernels can call."""
    return cast(F, _once(numba.njit(**_INTERNAL)(function)))


def inlined(function: F) -> F:
    """A helper for inner loops, where passing its arrays would cost more than its work."""
    return cast(F, _once(numba.njit(forceinline=True, **_INTERNAL)(function)))
