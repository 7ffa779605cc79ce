"""Runs work on an upload in a process of its own, with a job's limits, while the request waits.

A process is kept for a while, since starting one takes longer than most of the work does. It has
no database, and of the settings only LIMITS.
"""

import logging
import os
import pickle
import resource
import select
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, TypeVar, cast

from django.conf import settings

from dashboard.core.errors import ServiceError, TooLargeError
from diffs.model.errors import TopoplanError
from diffs.model.limits import MEGABYTE

logger = logging.getLogger(__name__)

T = TypeVar("T")

_IDLE_SECONDS: Final = 30
# A process that grew past this is ended at once, so that its memory goes back to the system.
_LARGEST_KEPT_MB: Final = 200
_idle: list["_Process"] = []
os.register_at_fork(after_in_child=_idle.clear)
_is_in_job = False


class ExhaustedError(TooLargeError):
    """The work passed its limit on time or memory."""


def call_directly_from_now_on() -> None:
    """Start no side process from a job's process, which has the same limits already."""
    global _is_in_job
    _is_in_job = True


def call(function: Callable[..., T], *arguments: object, cpu_seconds: int | None = None) -> T:
    """Return what a module-level function returns, or raise the refusal that it raises."""
    if _is_in_job:
        return function(*arguments)
    limits = settings.LIMITS, cpu_seconds or settings.JOB_SECONDS, settings.JOB_MEMORY_MB
    outcome, value = _take_process().ask((dict(os.environ), limits, function, arguments))
    if outcome == "refused":
        # Not every error can be made again from its `args`, which is what pickle would do.
        kind, given, attributes = value
        error = kind.__new__(kind, *given)
        error.__dict__.update(attributes)
        raise error
    if outcome == "exhausted":
        raise ExhaustedError(
            f"Reading the files takes more than {settings.JOB_SECONDS:,} seconds "
            f"(TOPOPLAN_JOB_SECONDS) or {settings.JOB_MEMORY_MB:,} MB (TOPOPLAN_JOB_MEMORY_MB)."
        )
    if outcome == "crashed":
        logger.error("%s crashed:\n%s", function.__name__, value)
        raise RuntimeError(f"{function.__name__} crashed")
    return cast(T, value)


def _take_process() -> "_Process":
    with suppress(IndexError):
        if (process := _idle.pop()).is_running():
            return process
    return _Process()


class _Process:
    def __init__(self) -> None:
        folders = (str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH"))
        self._child: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, folders))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A library's last words may quote a secret.
            start_new_session=True,
        )
        self._timer: threading.Timer | None = None

    def is_running(self) -> bool:
        return self._child.poll() is None

    def ask(self, request: object) -> tuple[str, Any]:
        if self._timer:
            self._timer.cancel()
        outcome, value, peak_mb = "exhausted", None, float("inf")
        try:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                pickle.dump(request, self._child.stdin, pickle.HIGHEST_PROTOCOL)
                self._child.stdin.flush()
                poll = select.poll()
                poll.register(self._child.stdout, select.POLLIN)
                if poll.poll(settings.JOB_SECONDS * 1000):
                    outcome, value, peak_mb = pickle.load(self._child.stdout)
        finally:
            if peak_mb < _LARGEST_KEPT_MB:
                self._keep()
            else:
                self._stop()
        if (self._child.returncode or 0) > 0:
            return "crashed", f"Its process exited with status {self._child.returncode}."
        return outcome, value

    def _keep(self) -> None:
        self._timer = threading.Timer(_IDLE_SECONDS, self._retire)
        self._timer.daemon = True
        self._timer.start()
        _idle.append(self)

    def _retire(self) -> None:
        with suppress(ValueError):  # A request has just taken this process.
            _idle.remove(self)
            self._stop()

    def _stop(self) -> None:
        with suppress(OSError), self._child:
            os.killpg(self._child.pid, signal.SIGKILL)


def _serve() -> None:
    import diffs.inputs.builder  # noqa: F401 - so that its import counts against no call's limit.

    settings.configure()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold secrets.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    while True:
        outcome, value = _answer(*pickle.load(sys.stdin.buffer))
        pickle.dump((outcome, value, _peak_mb()), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _answer(
    environment: dict[str, str],
    limits: tuple[Any, int, int],
    function: Callable[..., object],
    arguments: tuple[object, ...],
) -> tuple[str, object]:
    os.environ.clear()
    os.environ.update(environment)
    settings.LIMITS, cpu_seconds, megabytes = limits
    with suppress(ValueError, OSError):  # A stricter limit is in force, or this is macOS.
        highest = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MEGABYTE, highest))
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    try:
        return "done", function(*arguments)
    except (ServiceError, TopoplanError) as error:
        return "refused", (type(error), error.args, vars(error))
    except MemoryError:
        os.abort()
    except Exception as error:  # Its text may hold a secret, so only its frames are passed on.
        return "crashed", "".join([*traceback.format_tb(error.__traceback__), type(error).__name__])
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _peak_mb() -> float:
    """Read this program's own peak. getrusage would count that of the process that started it."""
    with suppress(OSError):
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return 0
