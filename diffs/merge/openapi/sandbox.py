"""A child process for CEL and costly patterns, which cannot be interrupted inside their libraries.

The system ends the child when one call uses too much CPU time or memory. The next call starts
another.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, TypeVar, cast

T = TypeVar("T")

_CPU_SECONDS: Final = 1
_MEMORY_BYTES: Final = 512 * 1024 * 1024
_READY: Final = b"ready\n"
_lock = threading.Lock()
# By the id of the process that started it, since a fork must not share its parent's pipes.
_children: dict[int, subprocess.Popen[bytes]] = {}


class NotEvaluatedError(Exception):
    """The message completes "it was not evaluated, as ..."."""


class SandboxError(NotEvaluatedError):
    """The sandbox was ended for what one call used, or did not start."""


def call(function: Callable[..., T], *arguments: object) -> tuple[T | NotEvaluatedError, float]:
    """Run a module-level function. Return its result or exception, and its CPU seconds."""
    request = pickle.dumps((function, arguments))
    with _lock:
        child: Any = _running_child()
        try:
            child.stdin.write(request)
            child.stdin.flush()
            return cast(tuple[T, float], pickle.load(child.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            _stop()
            raise SandboxError("it needs too much time or memory") from None
        except BaseException:  # Its late answer would be taken for the next one's.
            _stop()
            raise


def _running_child() -> subprocess.Popen[bytes]:
    child = _children.get(os.getpid())
    if child is not None and child.poll() is None:
        return child
    _stop()
    # -P keeps the working folder, which may be someone's upload, off the module path.
    command = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"]
    folders = (str(Path(__file__).parents[3]), os.environ.get("PYTHONPATH"))
    with suppress(OSError):
        child = _children[os.getpid()] = subprocess.Popen(
            command,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, folders))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A library's last words may quote a value.
        )
        if child.stdout and _READY in child.stdout:
            return child
    _stop()
    raise SandboxError("the process that evaluates it could not be started")


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        with suppress(OSError), child:
            child.kill()


def _serve() -> None:
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # A lower limit is in force, or the system has none.
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    answer = _READY
    while True:
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()
        function, arguments = pickle.load(sys.stdin.buffer)
        started = time.thread_time()
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
        try:
            result = function(*arguments)
        except NotEvaluatedError as error:
            result = error
        signal.setitimer(signal.ITIMER_PROF, 0)
        answer = pickle.dumps((result, time.thread_time() - started))
