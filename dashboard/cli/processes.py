"""The server's processes, as functions for the supervisor, and their command-line options.

`web` and `workers` import what their processes need before the supervisor forks them.
"""

import os
import socket
import time
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module

import click
from django.utils.module_loading import import_string

from dashboard.cli.supervisor import stop_on_signals
from dashboard.gc_tuning import collection_paused
from diffs.model.errors import TopoplanError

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


def web(address: str, port: int) -> dict[str, Callable[[], None]]:
    with collection_paused():
        from granian import Granian
        from granian.constants import Interfaces
        from granian.log import LogLevels

        import_module("dashboard.urls")

    def serve() -> None:
        server = Granian(
            "dashboard.wsgi.application",
            address=address,
            port=port,
            interface=Interfaces.WSGI,
            blocking_threads=_WEB_THREADS,
            workers_kill_timeout=3,
            log_level=LogLevels.error,
            process_name="topoplan: granian web server",
        )
        # granian's own loader would put the current folder on the import path.
        server.serve(target_loader=import_string)

    return {"web server": serve}


def workers(queues: Iterable[str], concurrency: int) -> dict[str, Callable[[], None]]:
    """Return a Celery worker for each queue, so that no queue can take another's slots."""
    with collection_paused():
        from dashboard.celery import app
        from dashboard.core.jobs.tasks import preload

        preload()
        worker_class = app.Worker

    def serve(queue: str) -> None:
        worker_class(
            queues=[queue],
            hostname=f"{queue}@{socket.gethostname()}",
            concurrency=concurrency,
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()

    os.environ["CELERY_SKIP_CHECKS"] = "true"  # Django's system checks, which the tests run.
    return {f"{queue} worker": partial(serve, queue) for queue in queues}


def sweeper() -> None:
    from dashboard.core.jobs.sweeper import run_chores

    run_chores(stop_on_signals())


def free_address(host: str, port: int) -> tuple[str, int]:
    """Check that the port is free. granian would share it with another granian, and not fail."""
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
