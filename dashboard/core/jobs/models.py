"""A job is a row that one worker at a time holds a lease on."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, ClassVar, Self

from django.apps import apps
from django.conf import settings
from django.db import models, transaction
from django.db.models import F
from django.db.models.functions import Now
from django.utils import timezone

from dashboard.core import logs
from dashboard.core.fields import storable
from dashboard.core.jobs import broker, handlers
from dashboard.core.jobs.queues import DEFAULT_QUEUE, all_queues


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class LeaseLostError(Exception):
    """The job was cancelled or given to another worker, so this worker must write nothing more."""


def _current_request_id() -> str:
    return logs.request_id.get()


class Job(models.Model):
    """Base class of all background work.

    Subclass Job, name its handlers with `handlers.register`, and call `send` on a saved row.
    Leases use the database's clock, so machines need not agree on the time.
    """

    # How often the job may be started. Use 1 for work that must never be repeated.
    max_attempts: ClassVar[int] = 5

    # A Status, or a final status of the subclass's own.
    status = models.CharField(max_length=16, default=Status.QUEUED.value, db_index=True)
    error = models.TextField(blank=True)
    queue = models.CharField(max_length=32, default=DEFAULT_QUEUE)
    request_id = models.CharField(max_length=64, blank=True, default=_current_request_id)
    attempts = models.PositiveIntegerField(default=0)
    # Rises with each claim and never falls, so a worker that lost the lease cannot write.
    lease = models.PositiveIntegerField(default=0)
    lease_ends_at = models.DateTimeField(null=True)
    not_before = models.DateTimeField(null=True)
    # Null tells the sweeper to send the job as soon as it is due.
    sent_at = models.DateTimeField(null=True, default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def time_limit(self) -> int:
        """Return the seconds that one attempt may take."""
        return int(settings.JOB_SECONDS) + all_queues()[self.queue].extra_seconds

    @property
    def grace(self) -> int:
        """Return the seconds between SIGTERM and SIGKILL when the job is stopped."""
        return all_queues()[self.queue].grace_seconds

    def lock_parent(self) -> None:
        """Lock any row that others lock before this job's, so that the two cannot deadlock."""

    def send(self) -> None:
        """Tell a worker, once the current transaction commits."""
        transaction.on_commit(lambda: broker.publish(self._meta.label, self.pk, self.queue))

    @classmethod
    def due(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(status=Status.QUEUED).exclude(not_before__gt=Now())

    @classmethod
    def claim(cls, pk: object) -> Self | None:
        """Take the lease and return the job. Return None if it is not due or already taken."""
        candidate = cls.due().filter(pk=pk)
        if not candidate.exists():
            return None
        with transaction.atomic():
            taken = candidate.update(
                status=Status.RUNNING,
                attempts=F("attempts") + 1,
                lease=F("lease") + 1,
                lease_ends_at=_lease_end(),
                started_at=timezone.now(),
            )
            return cls._default_manager.get(pk=pk) if taken else None

    def held(self) -> models.QuerySet[Self]:
        """Return a queryset that matches this job only while this worker holds its lease."""
        rows = type(self)._default_manager
        return rows.filter(pk=self.pk, status=Status.RUNNING, lease=self.lease)

    def renew(self) -> None:
        if not self.held().update(lease_ends_at=_lease_end()):
            raise LeaseLostError

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Open a transaction that renews the lease and locks the job, or raise LeaseLostError."""
        with transaction.atomic():
            self.lock_parent()
            self.renew()
            yield

    def finish(self, status: str = Status.DONE, **fields: Any) -> None:
        """End the job. Call this in the transaction that stores the result."""
        self._release(status=status, finished_at=timezone.now(), **fields)

    def fail(self, cause: str) -> None:
        with self.holding():
            self.finish(Status.FAILED, error=storable(cause))
            handlers.on_failure(self)

    def defer(self, seconds: float = 0, **fields: Any) -> None:
        """Go back to the queue without using up an attempt."""
        self._requeue(seconds, attempts=self.attempts - 1, **fields)

    def retry(self, cause: str, seconds: float = 0) -> None:
        """Go back to the queue, or fail with `cause` if this was the last attempt."""
        if self.attempts >= self.max_attempts:
            self.fail(cause)
        else:
            self._requeue(seconds, error=storable(cause))

    def _requeue(self, seconds: float, **fields: Any) -> None:
        now = timezone.now()
        later = now + timedelta(seconds=seconds) if seconds else None
        self._release(
            status=Status.QUEUED, not_before=later, sent_at=None if later else now, **fields
        )
        if not later:
            self.send()

    def _release(self, **fields: Any) -> None:
        if not self.held().update(lease_ends_at=None, **fields):
            raise LeaseLostError
        for name, value in fields.items():
            setattr(self, name, value)


def job_models() -> list[type[Job]]:
    return [model for model in apps.get_models() if issubclass(model, Job)]


def _lease_end() -> models.Expression:
    return Now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)
