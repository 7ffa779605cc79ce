"""The garbage collector's pace in a process that makes one plan and ends."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """Planning makes millions of containers, keeps most of them, and makes hardly a cycle."""
    gc.set_threshold(200_000, 100)


@contextmanager
def collection_paused() -> Iterator[None]:
    """For work that makes hardly a cycle, such as imports, or finishing and storing a plan."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
