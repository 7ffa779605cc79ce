"""Keep confined KCL processes running, since starting one costs as much as a hundred runs."""

import os
import selectors
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import Final

import orjson

from diffs.load.programs.confinement import Finished, check_limits, confined, write_files
from diffs.load.programs.exits import on_exit
from diffs.model.errors import InputError, UnavailableError
from diffs.model.limits import MEGABYTE, Limits
from diffs.model.values import Object

_WORKER: Final = str(Path(__file__).with_name("worker.py"))
_MOST_IDLE: Final = 4
# KCL keeps some memory from every run.
_MOST_RUNS: Final = 2000


class _Process:
    """Sees one set of files, and cannot change them."""

    def __init__(self, key: object, files: Mapping[str, bytes], limits: Limits) -> None:
        self.key, self.is_spent, self._limits, self._runs = key, False, limits, 0
        self._cleanup = stack = ExitStack()
        # A TemporaryDirectory would be removed when a forked child drops its copy.
        folder = mkdtemp(prefix="topoplan-")
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        self._errors = stack.enter_context(TemporaryFile())  # noqa: SIM115
        write_files(folder, files)
        # A relative entry would import from the program's own files.
        paths = [path for path in sys.path if Path(path).is_absolute()]
        command = [sys.executable, "-I", "-S", _WORKER, *paths]
        self._child = subprocess.Popen(
            confined(command, 2 * limits.max_render_seconds + 1, limits),
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=True,
        )

    def ask(self, request: Object) -> Object:
        assert self._child.stdin
        with suppress(BrokenPipeError):
            self._child.stdin.write(orjson.dumps(request) + b"\n")
            self._child.stdin.flush()
        line = self._read_line()
        if not line.endswith(b"\n"):
            self._child.kill()
            status = self._child.wait()
            self._errors.seek(0)
            check_limits("KCL", Finished(status, bytes(line), self._errors.read()), self._limits)
            ending = signal.Signals(-status).name if status < 0 else f"status {status}"
            raise UnavailableError(f"KCL ended with {ending}, as it does on endless recursion")
        answer: Object = orjson.loads(line)
        self._runs += 1
        self.is_spent = self._runs >= _MOST_RUNS or answer["cpu"] > self._limits.max_render_seconds
        return answer

    def _read_line(self) -> bytearray:
        """Stop early at the deadline, at the limit on output, or when the process ends."""
        assert self._child.stdout
        line, deadline = bytearray(), time.monotonic() + self._limits.max_render_seconds
        with selectors.DefaultSelector() as selector:
            selector.register(self._child.stdout, selectors.EVENT_READ)
            while not line.endswith(b"\n") and len(line) < self._limits.max_upload_mb * MEGABYTE:
                if not selector.select(deadline - time.monotonic()):
                    break
                if not (piece := os.read(self._child.stdout.fileno(), 65536)):
                    self._child.wait()
                    break
                line += piece
        return line

    def close(self) -> None:
        with self._cleanup, suppress(BrokenPipeError), self._child:
            self._child.kill()


_idle: list[_Process] = []
_lock = threading.Lock()


def ask(digest: bytes, files: Mapping[str, bytes], request: Object) -> Object:
    """Send one request to a process that sees `files`. Raise InputError if it exceeds a limit."""
    limits = Limits.from_environment()
    with _lock:
        process = next((one for one in _idle if one.key == (digest, limits)), None)
        if process:
            _idle.remove(process)
    try:
        process = process or _Process((digest, limits), files, limits)
    except OSError as error:
        raise InputError(f"KCL cannot be started: {error.strerror}") from None
    try:
        answer = process.ask(request)
    except BaseException:
        process.close()
        raise
    with _lock:
        if process.is_spent:
            process.close()
        else:
            _idle.append(process)
        if len(_idle) > _MOST_IDLE:
            _idle.pop(0).close()
    return answer


@on_exit
def _close_all() -> None:
    while _idle:
        _idle.pop().close()


# A forked child must not talk to its parent's processes.
os.register_at_fork(after_in_child=_idle.clear)
