"""The Celery task."""

import gc
import logging
import os
import time
import warnings
from importlib import import_module

from celery import signals
from celery.exceptions import SecurityWarning
from celery.worker import state
from django.apps import apps
from django.conf import settings

from dashboard.celery import app
from dashboard.core import logs
from dashboard.core.errors import DATABASE_FAULTS
from dashboard.core.jobs.broker import TASK
from dashboard.core.jobs.isolation import execute_isolated
from dashboard.core.jobs.models import Job
from diffs.planning.expanders import EXPANDERS

logger = logging.getLogger("dashboard.activity")


@app.task(name=TASK)
def run_job(label: str, pk: str) -> None:
    model = apps.get_model(label)
    assert issubclass(model, Job)
    try:
        job = model.claim(pk)
    except DATABASE_FAULTS:
        logger.warning("%s %s could not be claimed, and will be resent", label, pk)
        return
    if job is not None:
        logs.request_id.set(job.request_id)
        started = time.monotonic()
        execute_isolated(job)
        facts = {"job": label, "id": pk, "seconds": round(time.monotonic() - started, 3)}
        logger.info("%s %s ran for %s s", *facts.values(), extra={"facts": facts})


@signals.setup_logging.connect
def _keep_djangos_logging(**_: object) -> None:
    """Celery leaves logging alone if this signal has a receiver."""


@signals.celeryd_init.connect
def _allow_any_user(**_: object) -> None:
    """Root, or a container's nameless user, is the operator's choice. No pickle is accepted."""
    warnings.filterwarnings("ignore", category=SecurityWarning)


@signals.worker_shutting_down.connect
def _leave_if_idle(**_: object) -> None:
    """Celery takes seconds to wind down. The supervisor ends the pool's processes instead."""
    if not state.reserved_requests:
        os._exit(0)


@signals.worker_init.connect
def _preload(**_: object) -> None:
    if not settings.REDIS_URL:
        import_module("dashboard.core.jobs.sqlite_broker")
    for module in settings.WORKER_PRELOAD:
        import_module(module)
    for expander in EXPANDERS:
        expander.load()
    gc.freeze()  # Collecting these objects in a forked child would copy every page.
