"""Recovers jobs whose worker or message was lost, and runs the chores that apps register."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from threading import Event

from django.conf import settings
from django.core.management import call_command
from django.db import close_old_connections, transaction
from django.db.models import Q
from django.db.models.functions import Now

from dashboard.core.errors import DATABASE_FAULTS, describe_database_fault
from dashboard.core.jobs import broker
from dashboard.core.jobs.models import Job, Status, job_models

logger = logging.getLogger(__name__)

_BATCH = 500


@dataclass
class _Chore:
    function: Callable[[], None]
    seconds: float
    due: float = 0


_chores: list[_Chore] = []


def every(seconds: float) -> Callable[[Callable[[], None]], Callable[[], None]]:
    """Register a chore, in a module that the app imports when it is ready.

    Several schedulers may run at once, so a chore must be safe to repeat.
    """

    def register(function: Callable[[], None]) -> Callable[[], None]:
        _chores.append(_Chore(function, seconds))
        return function

    return register


def run_chores(stop: Event) -> None:
    while not stop.is_set():
        for chore in _chores:
            if chore.due <= time.monotonic():
                chore.due = time.monotonic() + chore.seconds
                close_old_connections()
                try:
                    chore.function()
                except DATABASE_FAULTS as error:  # No traceback: this recurs every second.
                    logger.error("%s: %s", chore.function.__name__, describe_database_fault(error))
                except Exception:
                    logger.exception("The chore %s failed", chore.function.__name__)
        stop.wait(1)


@every(1)
def sweep() -> None:
    for model in job_models():
        _take_back_expired(model)
        _resend_unclaimed(model)


@every(3600)
def clear_sessions() -> None:
    call_command("clearsessions")


@every(5)
def tidy_broker() -> None:
    if not settings.REDIS_URL:
        from dashboard.core.jobs import sqlite_broker  # Loads SQLAlchemy.

        sqlite_broker.tidy()


def _take_back_expired(model: type[Job]) -> None:
    expired = model._default_manager.filter(status=Status.RUNNING, lease_ends_at__lt=Now())
    for job in list(expired[:_BATCH]):
        with transaction.atomic():
            job.lock_parent()
            # The worker may have renewed the lease since the job was listed.
            if expired.select_for_update().filter(pk=job.pk, lease=job.lease).exists():
                logger.warning("The lease on %s %s ran out", model._meta.label, job.pk)
                job.retry(f"The worker stopped before it finished (attempt {job.attempts}).")


def _resend_unclaimed(model: type[Job]) -> None:
    long_ago = Now() - timedelta(seconds=settings.JOB_LEASE_SECONDS)
    waiting = model.due().filter(Q(sent_at=None) | Q(sent_at__lt=long_ago))
    for pk, queue in list(waiting.order_by("created_at").values_list("pk", "queue")[:_BATCH]):
        if not broker.publish(model._meta.label, pk, queue):
            return
        waiting.filter(pk=pk).update(sent_at=Now())
