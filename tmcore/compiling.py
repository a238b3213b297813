"""Compile numba kernels on first use, and keep them on disk."""

import functools
import hashlib
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, overload

import numba
from numba.core import event

_log = logging.getLogger("tmcore")


@functools.cache
def _package_digest(package: str) -> bytes:
    module = sys.modules.get(package)
    files = [file for root in getattr(module, "__path__", ()) for file in Path(root).rglob("*.py")]
    files = files or [Path(getattr(module, "__file__", None) or "")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files) if file.is_file())).digest()


@overload
def kernel(function: Callable[..., Any], /, **options: Any) -> Any: ...
@overload
def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]: ...
def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """``numba.njit`` without the GIL, cached until any file of the defining package changes.

    numba's own cache stays stale when a callee in another file changes, and ignores bounds checking.
    ``options`` go to ``njit``: write ``@kernel`` or ``@kernel(inline="always")``.
    """
    if function is None:
        return functools.partial(kernel, **options)
    sources = _package_digest(function.__module__.partition(".")[0])
    checked = bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
    function.__qualname__ += "_" + hashlib.sha256(sources + bytes([checked])).hexdigest()[:12]
    options = {"nogil": True, **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no writable cache folder, or no source file
        return numba.njit(**options)(function)


class _FirstCompile(event.Listener):
    """Says once why the first run is slow."""

    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said:
            self.said = True
            _log.info("Compiling kernels for this machine. Later runs will reuse them.")

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompile())
