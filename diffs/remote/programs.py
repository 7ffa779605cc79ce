"""Run git or helm for a download, within the limits on time and size."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import Final

from diffs.model.limits import MEGABYTE, Limits
from diffs.remote.content import SourceError, too_large, too_slow

_CHECK_SECONDS: Final = 0.1
_LONGEST_ERROR: Final = 300


class ProgramError(SourceError):
    """The program failed by itself, and was not stopped at a limit."""


def run_download(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], limits: Limits
) -> bytes:
    """Run a command that writes only to `folder`, and give its output."""
    name, deadline = Path(command[0]).name, time.monotonic() + limits.max_fetch_seconds
    with TemporaryFile() as output, TemporaryFile() as errors:
        try:
            # A session of its own has no terminal, so nothing can wait for a typed password.
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            raise SourceError(f"cannot run {name}: {error.strerror}") from None
        try:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_CHECK_SECONDS)
                printed = sum(os.fstat(file.fileno()).st_size for file in (output, errors))
                if folder_size(folder) + printed > limits.max_fetch_mb * MEGABYTE:
                    raise too_large(limits)
                if process.returncode is None and time.monotonic() > deadline:
                    raise too_slow(limits)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise ProgramError(
                f"{name} failed: {_cause(errors.read(MEGABYTE) + output.read(9999))}"
            )
        return output.read()


def folder_size(folder: Path) -> int:
    total = 0
    for parent, _, files in os.walk(folder):
        for name in files:
            with suppress(OSError):  # The program has just renamed the file.
                total += Path(parent, name).stat().st_size
    return total


def _cause(printed: bytes) -> str:
    """Pick the line that says why, without the URLs in it, which may hold credentials."""
    lines = [line.strip() for line in printed.decode(errors="replace").splitlines() if line.strip()]
    # `helm repo update` gives the cause in the next line, and only a summary as its error.
    causes = [after for line, after in pairwise(lines) if "Unable to get" in line]
    causes += (line for line in lines if line.startswith(("fatal:", "Error:", "ssh:")))
    words = [*causes, *lines, "no reason given"][0].split()
    text = " ".join("…" if "://" in word or "@" in word else word for word in words)
    return text.removeprefix("fatal: ").removeprefix("Error: ").rstrip(".")[:_LONGEST_ERROR]
