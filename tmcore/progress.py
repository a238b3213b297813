"""How long work tells whoever is watching that it has moved on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)


def advance(share: float) -> None:
    """Report that this share (0 to 1) of the current pass has been done since the last report.

    It raises ``KeyboardInterrupt`` when the run is stopped, so call it only where the model is usable.
    """
    if listener := _listener.get():
        listener(share)


@contextmanager
def listening(listener: Callable[[float], None]) -> Iterator[None]:
    """Send this thread's reports to ``listener``."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
