"""Standard output and the terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

_QUIET_SECONDS: Final = 1.0
_CLEAR_LINE: Final = "\r\x1b[K"


def write(data: bytes) -> None:
    """UTF-8 whatever the locale. A reader that has seen enough does not change the exit status."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.getenv("TERM") != "dumb"


@contextmanager
def progress_line() -> Iterator[Callable[[int, int], None]]:
    """Shows how far a plan is, on a terminal, once it has taken a while."""
    started = time.monotonic()
    shown: int | None = None

    def report(done: int, total: int) -> None:
        nonlocal shown
        percent = 100 * done // total
        if percent != shown and time.monotonic() - started > _QUIET_SECONDS and sys.stderr.isatty():
            shown = percent
            print(f"{_CLEAR_LINE}Planning: {percent}%", end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if shown is not None:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
