"""Run a program so that it can always be stopped, and gets the chance to write its state first."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Final

_POLL_SECONDS: Final = 0.2


def supervise(
    process: subprocess.Popen[bytes], keep_going: Callable[[], bool], grace: float
) -> bool:
    """Wait for a process that leads its own group. False if it had to be stopped."""
    try:
        while keep_going():
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
                return True
        return False
    finally:
        _stop(process, grace)


def _stop(process: subprocess.Popen[bytes], grace: float) -> None:
    process.send_signal(signal.SIGINT)
    deadline = time.monotonic() + grace
    try:
        while process.poll() is None and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS / 4)
    finally:
        # Providers and provisioners are in its group, and must not outlive it.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def signals_deferred(on_signal: Callable[[], None]) -> Iterator[None]:
    """Hold SIGINT and SIGTERM back until the block ends. Only the main thread can."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []

    def hold(number: int, _frame: object) -> None:
        received.append(number)
        on_signal()

    previous = {number: signal.signal(number, hold) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
