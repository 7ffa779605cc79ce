"""Gives a worker a process for each running job, and none while it is idle."""

import logging
import os
import select
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from django.db import connections

logger = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class Slots:
    """Forks a process for each call. Use it only in a process that has a single thread."""

    def __init__(self) -> None:
        self.size = 1
        # The reading end of a pipe for each process. It closes when the process ends.
        self._running: set[int] = set()

    def start(self, work: Callable[[], None]) -> None:
        connections.close_all()  # A connection must not cross a fork.
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then leaves no zombies.
        ended, alive = os.pipe()
        if not os.fork():
            _run_and_exit(work)
        os.close(alive)
        self._running.add(ended)

    def wait_for_one(self) -> None:
        """Block until a slot is free."""
        self._wait(at_most=self.size - 1)

    def wait_for_all(self) -> None:
        self._wait(at_most=0)

    def _wait(self, at_most: int) -> None:
        while len(self._running) > at_most:
            for pipe in select.select(self._running, [], [])[0]:
                self._running.remove(pipe)
                os.close(pipe)


@contextmanager
def shutdown_postponed() -> Iterator[None]:
    """Hold back the signals that stop a worker until the block ends."""
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)


def _run_and_exit(work: Callable[[], None]) -> NoReturn:
    try:
        for number in (*_STOP_SIGNALS, signal.SIGQUIT, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)  # In place of the worker's handlers.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        work()
    except Exception:
        logger.exception("The process that watches a job failed")
    finally:
        os._exit(0)
