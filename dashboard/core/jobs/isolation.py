"""Runs each job in a process of its own, so that it can be stopped whatever it is doing.

The parent keeps the lease alive and enforces the limits. When the child ends, its memory goes
back to the system, with any secrets that it held.
"""

import logging
import os
import resource
import select
import signal
import threading
import time
from contextlib import nullcontext, suppress
from typing import NoReturn

from django.conf import settings
from django.db import close_old_connections, connections

from dashboard.core import side_process
from dashboard.core.errors import DATABASE_FAULTS
from dashboard.core.jobs.models import Job, LeaseLostError
from dashboard.core.jobs.runner import execute, out_of_memory
from dashboard.core.jobs.shutdown import hold_shutdown_lock
from dashboard.gc_tuning import collect_rarely
from diffs.model.limits import MEGABYTE

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 0.5
# Native code aborts or crashes when an allocation fails.
_ALLOCATION_SIGNALS = (signal.SIGABRT, signal.SIGSEGV)


def execute_isolated(job: Job) -> None:
    connections.close_all()  # A connection must not cross a fork.
    # Each side holds the writing end of one pipe, so the other sees it close when that side dies.
    parent_gone, parent_alive = os.pipe()
    child_gone, child_alive = os.pipe()
    if not (child := os.fork()):
        os.close(parent_alive)
        _run_in_child(job, parent_gone)
    os.close(parent_gone)
    os.close(child_alive)
    try:
        in_time = _watch(job, child_gone)
    finally:
        if job.grace:
            os.kill(child, signal.SIGTERM)
            select.select([child_gone], [], [], job.grace)
        os.kill(child, signal.SIGKILL)
        _, status, usage = os.wait4(child, 0)
        os.close(parent_alive)
        os.close(child_gone)
    # Nearly always the child has ended the job itself, and the lease is gone.
    with suppress(LeaseLostError, *DATABASE_FAULTS):
        if job.held().exists():
            _record_death(job, in_time, os.waitstatus_to_exitcode(status), usage.ru_maxrss / 1024)


def _run_in_child(job: Job, parent_gone: int) -> NoReturn:
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if job.grace:
            os.setsid()  # The worker's process group is killed without warning.
        threading.Thread(
            target=_exit_when_closed, args=[parent_gone, job.grace], daemon=True
        ).start()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold secrets.
        with suppress(ValueError, OSError):  # A stricter limit is in force, or this is macOS.
            resource.setrlimit(resource.RLIMIT_DATA, (settings.JOB_MEMORY_MB * MEGABYTE,) * 2)
        side_process.call_directly_from_now_on()
        collect_rarely()
        with hold_shutdown_lock() if job.grace else nullcontext():
            execute(job)
        connections.close_all()
    except Exception:
        logger.exception("The end of %s %s could not be recorded", job._meta.label, job.pk)
    finally:
        os._exit(0)


def _exit_when_closed(pipe: int, grace: int) -> None:
    os.read(pipe, 1)
    if grace:
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(grace)
    os._exit(1)


def _watch(job: Job, child_gone: int) -> bool:
    """Wait until the child ends or the lease is lost. Return False if time runs out first."""
    started = renewed = time.monotonic()
    while not select.select([child_gone], [], [], _CHECK_SECONDS)[0]:
        now = time.monotonic()
        if now - started > job.time_limit:
            return False
        try:
            if not job.held().exists():
                # If the child gave the lease up itself, it may still be sending messages.
                select.select([child_gone], [], [], 2)
                break
            if now - renewed > settings.JOB_LEASE_SECONDS / 4:
                with suppress(LeaseLostError):
                    job.renew()
                renewed = now
        except DATABASE_FAULTS:
            close_old_connections()
    return True


def _record_death(job: Job, in_time: bool, exit_code: int, peak_mb: float) -> None:
    if not in_time:
        job.fail(f"The job took more than {job.time_limit:,} seconds (TOPOPLAN_JOB_SECONDS).")
    elif -exit_code in _ALLOCATION_SIGNALS and peak_mb > settings.JOB_MEMORY_MB / 2:
        job.fail(out_of_memory())
    elif exit_code < 0:
        how = signal.strsignal(-exit_code)
        job.retry(f"The job's process ended early ({how}), perhaps for lack of memory.", 1)
    else:
        job.retry("The job ended without recording a result.", 1)
