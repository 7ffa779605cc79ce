"""Keeps the server's processes running, and lets none of them outlive this one.

Each is forked from this process, so the code is imported once and its memory is shared.
"""

import gc
import logging
import multiprocessing
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from setproctitle import setproctitle

logger = logging.getLogger(__name__)

# Each line of input lists the process groups. The input closes even if we are killed.
_REAPER = "while read -r line; do last=$line; done; kill -s KILL -- $last 2>/dev/null"
_LONGEST_PAUSE = 15


class _Service:
    """A forked process that leads a process group, and is restarted when it ends."""

    def __init__(self, name: str, run: Callable[[], None]) -> None:
        self._name = name
        self._run = run
        self._pause = 0.5
        self._restart_at: float | None = None
        self._start()

    @property
    def group(self) -> int | None:
        return self.process.pid if self._restart_at is None else None

    def _start(self) -> None:
        self._started = time.monotonic()
        self.process = multiprocessing.get_context("fork").Process(target=self._run_in_child)
        self.process.start()

    def _run_in_child(self) -> None:
        os.setsid()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        setproctitle(f"topoplan: {self._name}")
        self._run()

    def keep_running(self) -> None:
        now = time.monotonic()
        if self._restart_at is None and not self.process.is_alive():
            logger.warning("The %s ended with status %s", self._name, self.process.exitcode)
            self.kill()
            crashed_early = now - self._started < _LONGEST_PAUSE
            self._pause = min(2 * self._pause, _LONGEST_PAUSE) if crashed_early else 0.5
            self._restart_at = now + self._pause
        elif self._restart_at is not None and now >= self._restart_at:
            self._restart_at = None
            self._start()

    def kill(self) -> None:
        """Kill the process and everything that it started."""
        if self.group:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.group, signal.SIGKILL)
        self.process.kill()
        self.process.join()


class _Reaper:
    """A shell that kills the services if this process is killed before it can."""

    def __init__(self) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _REAPER], stdin=subprocess.PIPE, bufsize=0, start_new_session=True
        )
        assert self._shell.stdin
        self._input = self._shell.stdin
        self._line = ""
        os.register_at_fork(after_in_child=self._input.close)

    def watch(self, services: Iterable[_Service]) -> None:
        line = " ".join(f"-{service.group}" for service in services if service.group)
        if line != self._line:
            self._line = line
            with suppress(BrokenPipeError):
                self._input.write(f"{line}\n".encode())

    def dismiss(self) -> None:
        self.watch([])
        self._shell.communicate()


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda *_: stop.set())
    return stop


def supervise(
    functions: Mapping[str, Callable[[], None]],
    grace: float,
    announce: Callable[[], bool] | None = None,
) -> None:
    """Run each function in a process until a signal comes. Call `announce` until it succeeds."""
    from django.db import connections

    connections.close_all()  # A connection must not cross a fork.
    gc.freeze()  # Collecting the imported objects in a forked process would copy every page.
    stop, reaper = stop_on_signals(), _Reaper()
    services: list[_Service] = []
    try:
        for name, run in functions.items():
            services.append(_Service(name, run))
            reaper.watch(services)
        while not stop.is_set():
            for service in services:
                service.keep_running()
                reaper.watch(services)
            _collect_orphans(services)
            if announce and announce():
                announce = None
            time.sleep(0.1)
    finally:
        _stop(services, time.monotonic() + grace)
        reaper.dismiss()


def _collect_orphans(services: list[_Service]) -> None:
    """Reap the zombies that a container's first process inherits from a dead worker."""
    if os.getpid() != 1:
        return
    ours = {service.process.pid for service in services}
    with suppress(ChildProcessError):
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended and ended.si_pid not in ours:
            os.waitpid(ended.si_pid, 0)


def _stop(services: list[_Service], deadline: float) -> None:
    for service in services:
        service.process.terminate()
    for service in services:
        service.process.join(max(0, deadline - time.monotonic()))
        service.kill()
