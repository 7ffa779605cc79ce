"""The command lines of the server's processes, and the options that describe them."""

import socket
import sys
import time
from collections.abc import Iterable

import click

from diffs.model.errors import TopoplanError

# -P keeps the current folder off the import path: a `dashboard` there must not replace ours.
_PYTHON = (sys.executable, "-P", "-m")
_WEB_THREADS = 16
_PORT_WAIT_SECONDS = 2

host_option = click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address to listen on."
)
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="The port to listen on. 0 picks a free one.",
)


def web(address: str, port: int) -> list[str]:
    return [
        *_PYTHON,
        "granian",
        "--interface=wsgi",
        f"--host={address}",
        f"--port={port}",
        f"--blocking-threads={_WEB_THREADS}",
        "--workers-kill-timeout=3",
        "--log-level=error",
        "dashboard.wsgi:application",
    ]


def workers(queues: Iterable[str], concurrency: int) -> dict[str, list[str]]:
    """One Celery worker for each queue, so that no queue can take another's slots."""
    return {
        f"{queue} worker": [
            *_PYTHON,
            "celery",
            "--app=dashboard.celery",
            "--quiet",
            "--skip-checks",
            "worker",
            f"--queues={queue}",
            f"--hostname={queue}@%h",
            f"--concurrency={concurrency}",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
        for queue in queues
    }


def scheduler() -> list[str]:
    return [*_PYTHON, "dashboard.cli", "scheduler"]


def free_address(host: str, port: int) -> tuple[str, int]:
    """granian would share a busy port with another granian instead of failing."""
    # The web server of a supervisor that was just killed needs a moment to go.
    deadline = time.monotonic() + _PORT_WAIT_SECONDS
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    while True:
        try:
            with socket.create_server((host, port), family=family) as listener:
                return listener.getsockname()[:2]  # type: ignore[no-any-return]
        except OSError as error:
            if time.monotonic() > deadline:
                cause = str(error.strerror).partition(" (")[0].lower()
                raise TopoplanError(f"cannot listen on {host} port {port}: {cause}") from None
            time.sleep(0.1)
