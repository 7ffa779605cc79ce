"""`topoplan serve`: everything on one machine."""

import fcntl
import ipaddress
import os
import socket
from functools import partial
from http.client import HTTPConnection, HTTPException
from typing import IO

import click

from dashboard.cli import processes
from dashboard.cli.site import open_site, prepare_broker
from dashboard.cli.supervisor import supervise
from diffs.model.errors import TopoplanError

_FIRST_ADMIN = "admin"


@click.command()
@processes.port_option
@processes.host_option
@click.option("--demo", is_flag=True, help="Add example plans, and two users to review them as.")
def command(port: int, host: str, demo: bool) -> None:
    """Run the dashboard: the web server, the workers and the sweeper."""
    address, port = processes.free_address(host, port)
    listening = ipaddress.ip_address(address)
    if demo:
        os.environ["TOPOPLAN_DEMO"] = "true"
    if address not in ("127.0.0.1", "::1"):
        _allow_host(host, listening.is_unspecified)
    open_site()

    from django.conf import settings

    from dashboard.core.jobs.queues import all_queues, standard_queues
    from dashboard.core.jobs.shutdown import wait_for_running_jobs
    from dashboard.core.web import url_file

    with _only_server():
        if listening.is_unspecified:
            host = "127.0.0.1" if listening.version == 4 else "::1"
        url_file().write_text(f"http://{_bracketed(host)}:{port}\n")
        prepare_broker()
        _resend_waiting_jobs()
        if not settings.TERRAFORM:
            _fail_terraform_jobs()
        queues = list(all_queues()) if settings.TERRAFORM else standard_queues()
        services = {
            **processes.web(address, port),
            **processes.workers(queues, settings.WORKER_CONCURRENCY),
            "sweeper": processes.sweeper,
        }
        greeting = _greeting(demo)
        supervise(services, settings.SHUTDOWN_SECONDS, partial(_announce, host, port, greeting))
        if settings.TERRAFORM:
            wait_for_running_jobs()


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _allow_host(host: str, is_every_address: bool) -> None:
    """Accept the names of the listening address, unless the operator has set the host names."""
    told = (f"TOPOPLAN_{n}{end}" for n in ("PUBLIC_URL", "ALLOWED_HOSTS") for end in ("", "_FILE"))
    if not any(map(os.environ.get, told)):
        names = "*" if is_every_address else f"{_bracketed(host)},{socket.gethostname()}"
        os.environ["TOPOPLAN_ALLOWED_HOSTS"] = names


def _only_server() -> IO[str]:
    from django.conf import settings

    lock: IO[str] = (settings.DATA_DIR / "serve.lock").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise TopoplanError(
            f"another `topoplan serve` is using {settings.DATA_DIR}; "
            "stop it, or set TOPOPLAN_DATA_DIR to another folder"
        ) from None
    os.register_at_fork(after_in_child=lock.close)  # A Terraform run may outlive this process.
    return lock


def _resend_waiting_jobs() -> None:
    """Mark waiting jobs as unsent, because the last run may have lost their messages."""
    from dashboard.core.jobs.models import job_models

    for model in job_models():
        model.due().update(sent_at=None)


def _fail_terraform_jobs() -> None:
    """Fail the jobs that no worker will take. A waiting apply would block its target for ever."""
    from dashboard.core.jobs.models import Status, job_models
    from dashboard.core.jobs.queues import TERRAFORM_QUEUE
    from dashboard.workspaces.access import SWITCHED_OFF

    for model in job_models():
        waiting = model._default_manager.filter(queue=TERRAFORM_QUEUE, status=Status.QUEUED)
        waiting.update(not_before=None)
        for job in filter(None, map(model.claim, waiting.values_list("pk", flat=True))):
            job.fail(SWITCHED_OFF)


def _greeting(demo: bool) -> str:
    from dashboard.accounts.links import create_login_link
    from dashboard.accounts.models import Role, User
    from dashboard.accounts.users import ensure_user, find_user
    from dashboard.core.web import public_url
    from dashboard.demo.seed import seed

    user: User | None
    if demo:
        user = seed()
    elif not (user := find_user(_FIRST_ADMIN)):
        user = ensure_user(_FIRST_ADMIN, Role.ADMIN)
    running = f"topoplan is running at {public_url()}"
    has_password = user.password and user.has_usable_password()
    if has_password or user.sso_identity or not user.is_active:
        return f"{running}\nFor a one-time sign-in link, run: topoplan login-link USER"
    link = public_url(create_login_link(user))
    return f"{running}\nSign in as {user.username} with this one-time link:\n{link}"


def _announce(host: str, port: int, greeting: str) -> bool:
    connection = HTTPConnection(host, port, timeout=1)
    try:
        connection.request("GET", "/healthz")
        connection.getresponse()
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
    click.echo(greeting)
    return True
