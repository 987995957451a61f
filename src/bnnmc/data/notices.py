"""Warnings that point at the user's line, and that one thread can mute without muting the rest."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Not `warnings.catch_warnings`, whose filters all threads share, and may leave in place for good.
_muted = ContextVar("muted", default=False)


@contextmanager
def muted() -> Iterator[None]:
    """Silence `warn_user`, for one fit among many whose caller reports the warnings once."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def warn_user(message: str, category: type[Warning]) -> None:
    if _muted.get():
        return
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("bnnmc."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
