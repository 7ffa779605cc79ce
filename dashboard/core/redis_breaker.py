"""Keeps a stalled Redis from costing a timeout at every use."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

# A refused connection fails at once, and costs nothing to try again.
_STALL_SECONDS = 1.0
_PAUSE_SECONDS = 5.0

_paused_until = 0.0


class StalledError(Exception):
    """Redis was not called, because it timed out a moment ago."""


@contextmanager
def unless_stalled() -> Iterator[None]:
    """Run the block, or raise StalledError if a block timed out in the last five seconds."""
    global _paused_until
    started = time.monotonic()
    if started < _paused_until:
        raise StalledError
    try:
        yield
    except Exception:
        if settings.REDIS_URL and (now := time.monotonic()) - started >= _STALL_SECONDS:
            _paused_until = now + _PAUSE_SECONDS
        raise
