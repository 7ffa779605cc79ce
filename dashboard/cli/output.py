"""Standard output and the terminal."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

_QUIET_SECONDS: Final = 1.0
_TICK_SECONDS: Final = 0.25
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
def progress_line(stage: str = "Building") -> Iterator[Callable[[int, int], None]]:
    """Show on a terminal what a command is doing and for how long, once it has taken a while."""
    started, finished = time.monotonic(), threading.Event()

    def report(done: int, total: int) -> None:
        nonlocal stage
        stage = f"Planning: {100 * done // total}%"

    def show() -> None:
        if finished.wait(_QUIET_SECONDS):
            return
        while not finished.is_set():
            line = f"{_CLEAR_LINE}{stage} ({time.monotonic() - started:.0f} s)"
            os.write(sys.stderr.fileno(), line.encode())
            finished.wait(_TICK_SECONDS)
        os.write(sys.stderr.fileno(), _CLEAR_LINE.encode())

    if not sys.stderr.isatty():
        yield report
        return
    ticker = threading.Thread(target=show, daemon=True)
    ticker.start()
    try:
        yield report
    finally:
        finished.set()
        ticker.join()
