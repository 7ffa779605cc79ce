"""Run a program on untrusted input: in a private folder, with no environment and no network."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Final, NamedTuple

from diffs.load.archives.recognition import safe_name
from diffs.model.errors import LimitError, UnavailableError
from diffs.model.limits import MEGABYTE, Limits

_LAUNCHER: Final = str(Path(__file__).with_name("confined_launcher.py"))
_NOT_STARTED: Final = 126
# What the Go runtime and Rust's allocator print as they give up.
_OUT_OF_MEMORY: Final = (b"out of memory", b"cannot allocate memory", b"memory allocation of")


class Finished(NamedTuple):
    status: int
    output: bytes
    errors: bytes


def find_program(name: str) -> str | None:
    """Find a program by its setting, such as TOPOPLAN_HELM, or else on the PATH."""
    found = shutil.which(os.environ.get(f"TOPOPLAN_{name.upper()}") or name)
    return found and str(Path(found).absolute())


def confined(command: Sequence[str], cpu_seconds: int, limits: Limits) -> list[str]:
    """Wrap a command so that it starts with limits, no environment and, on Linux, no sockets."""
    caps = (cpu_seconds, limits.max_render_mb * MEGABYTE, limits.max_upload_mb * MEGABYTE)
    return [sys.executable, "-I", "-S", _LAUNCHER, *map(str, caps), *command]


def write_files(folder: str, files: Mapping[str, bytes]) -> None:
    for file, data in files.items():
        path = Path(folder, safe_name(file))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def run_confined(
    command: Sequence[str], files: Mapping[str, bytes], stdin: bytes, limits: Limits
) -> Finished:
    """Run a command in a new folder that holds only `files`, and is also its home.

    Secrets belong in `stdin`, which never gets a name on disk. The network is cut off on Linux.
    The program can still open other files, so the caller must not let the input name any.
    """
    name = Path(command[0]).name
    with (
        TemporaryDirectory(prefix="topoplan-") as folder,
        TemporaryFile() as given,
        TemporaryFile() as output,
        TemporaryFile() as errors,
    ):
        write_files(folder, files)
        given.write(stdin)
        given.seek(0)
        process = subprocess.Popen(
            confined(command, limits.max_render_seconds + 1, limits),
            cwd=folder,
            stdin=given,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
        try:
            status = process.wait(limits.max_render_seconds)
        except subprocess.TimeoutExpired:
            status = -signal.SIGXCPU
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        errors.seek(0)
        finished = Finished(status, output.read(), errors.read())
    check_limits(name, finished, limits)
    return finished


def check_limits(name: str, finished: Finished, limits: Limits) -> None:
    status, output, errors = finished
    if max(len(output), len(errors)) >= limits.max_upload_mb * MEGABYTE:
        most = limits.max_upload_mb
        raise LimitError(f"{name} printed more than {most} MB (TOPOPLAN_MAX_UPLOAD_MB)")
    if status in (-signal.SIGXCPU, -signal.SIGKILL):
        most = limits.max_render_seconds
        raise LimitError(f"{name} took more than {most} seconds (TOPOPLAN_MAX_RENDER_SECONDS)")
    if status not in (0, 1) and any(sign in errors for sign in _OUT_OF_MEMORY):
        most = limits.max_render_mb
        raise LimitError(f"{name} needs more than {most} MB of memory (TOPOPLAN_MAX_RENDER_MB)")
    if status == _NOT_STARTED:
        raise UnavailableError(f"{name} cannot be started: {errors.decode(errors='replace')}")
