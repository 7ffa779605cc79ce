"""Lets a server that is stopping wait for the jobs that are saving their work."""

import fcntl
import socket
import time
from contextlib import suppress
from typing import IO

from django.conf import settings


def hold_shutdown_lock() -> IO[str]:
    """Take a shared lock, which lasts until the returned file is closed or this process ends."""
    file = _lock_file()
    fcntl.flock(file, fcntl.LOCK_SH)
    return file


def wait_for_running_jobs() -> None:
    deadline = time.monotonic() + settings.TERRAFORM_STOP_SECONDS
    with _lock_file() as file:
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(0.1)


def _lock_file() -> IO[str]:
    file: IO[str] = (settings.DATA_DIR / f"jobs-{socket.gethostname()}.lock").open("a+")
    return file
