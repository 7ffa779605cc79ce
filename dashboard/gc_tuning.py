"""Tunes the garbage collector for a process that makes one plan and exits."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """Raise the thresholds: planning keeps millions of objects and makes few reference cycles."""
    gc.set_threshold(200_000, 100)


@contextmanager
def collection_paused() -> Iterator[None]:
    """Turn the collector off for work with few reference cycles, such as imports."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
