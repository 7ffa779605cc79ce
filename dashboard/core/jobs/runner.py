"""Runs a claimed job in this process, and records how it ended."""

import logging

from django.conf import settings
from django.db import close_old_connections, connection

from dashboard.core.errors import DATABASE_FAULTS, as_service_error, describe_database_fault
from dashboard.core.jobs import handlers
from dashboard.core.jobs.models import Job, LeaseLostError

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 3


def execute(job: Job) -> None:
    try:
        _run(job)
    except LeaseLostError:
        logger.info("%s %s was cancelled or given to another worker", job._meta.label, job.pk)


def out_of_memory() -> str:
    return f"The job needed more than {settings.JOB_MEMORY_MB:,} MB (TOPOPLAN_JOB_MEMORY_MB)."


def _run(job: Job) -> None:
    try:
        handlers.run(job)
        return
    except LeaseLostError:
        raise
    except DATABASE_FAULTS as error:
        logger.warning("%s %s lost the database", job._meta.label, job.pk, exc_info=True)
        if not connection.in_atomic_block:
            close_old_connections()
        job.retry(describe_database_fault(error), _RETRY_SECONDS * job.attempts)
        return
    except MemoryError:
        cause = None  # Build the message later, once the traceback has released the memory.
    except Exception as error:
        cause = _describe(job, error)
    job.fail(cause or out_of_memory())


def _describe(job: Job, error: Exception) -> str:
    if refusal := as_service_error(error):
        return refusal.message
    logger.error("%s %s crashed", job._meta.label, job.pk, exc_info=error)
    return (
        f"topoplan hit an internal error ({type(error).__name__}). "
        f"The worker's log has the details under {job._meta.label} {job.pk}."
    )
