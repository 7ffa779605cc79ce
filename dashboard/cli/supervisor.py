"""Keeps a set of processes running, and lets none of them outlive this one."""

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

logger = logging.getLogger(__name__)

# Waits until its input closes, as it does even if we are killed, then kills a process group.
_REAPER = 'read -r _; kill -s KILL -- "-$0" 2>/dev/null'
_LONGEST_PAUSE = 15


class _Service:
    def __init__(self, name: str, command: Sequence[str]) -> None:
        self.name = name
        self._command = command
        self._pause = 0.5
        self._restart_at: float | None = None
        self._start()

    def _start(self) -> None:
        self._started = time.monotonic()
        self.process = subprocess.Popen(
            self._command, stdin=subprocess.DEVNULL, start_new_session=True
        )
        reaper = ["/bin/sh", "-c", _REAPER, str(self.process.pid)]
        self._reaper = subprocess.Popen(reaper, stdin=subprocess.PIPE, start_new_session=True)

    def keep_running(self) -> None:
        now = time.monotonic()
        if self._restart_at is None and self.process.poll() is not None:
            logger.warning("The %s ended with status %s", self.name, self.process.returncode)
            self.kill()
            crashed_early = now - self._started < _LONGEST_PAUSE
            self._pause = min(2 * self._pause, _LONGEST_PAUSE) if crashed_early else 0.5
            self._restart_at = now + self._pause
        elif self._restart_at is not None and now >= self._restart_at:
            self._restart_at = None
            self._start()

    def kill(self) -> None:
        """With everything that it started."""
        if self._reaper.returncode is None:
            self._reaper.communicate()
        self.process.kill()
        self.process.wait()


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda *_: stop.set())
    return stop


def supervise(
    commands: Mapping[str, Sequence[str]], grace: float, announce: Callable[[], bool] | None = None
) -> None:
    """Run until a signal comes. `announce` is called until it returns True."""
    stop = stop_on_signals()
    services = [_Service(name, command) for name, command in commands.items()]
    try:
        while not stop.is_set():
            for service in services:
                service.keep_running()
            _collect_orphans(services)
            if announce and announce():
                announce = None
            time.sleep(0.1)
    finally:
        _stop(services, time.monotonic() + grace)


def _collect_orphans(services: list[_Service]) -> None:
    """A container's first process inherits what a dead worker leaves, as zombies."""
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
        with suppress(subprocess.TimeoutExpired):
            service.process.wait(max(0, deadline - time.monotonic()))
        service.kill()
