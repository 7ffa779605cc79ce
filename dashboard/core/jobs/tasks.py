"""The one Celery task, and the hooks that set up a worker."""

import gc
import logging
import os
import time
import warnings
from functools import partial
from importlib import import_module
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from django.apps import apps
from django.conf import settings
from django.utils.module_loading import import_string

from dashboard.celery import app
from dashboard.core import logs
from dashboard.core.errors import DATABASE_FAULTS
from dashboard.core.jobs import handlers
from dashboard.core.jobs.broker import TASK
from dashboard.core.jobs.isolation import execute_isolated
from dashboard.core.jobs.models import Job
from dashboard.core.jobs.slots import Slots, shutdown_postponed
from diffs.planning.expanders import EXPANDERS

logger = logging.getLogger("dashboard.activity")

_slots = Slots()


@app.task(name=TASK)
def run_job(label: str, pk: str) -> None:
    """Start the job, then wait for a free slot, so that the worker takes only what it can run."""
    model = apps.get_model(label)
    assert issubclass(model, Job)
    with shutdown_postponed():  # A job that is claimed must also be started.
        try:
            job = model.claim(pk)
        except DATABASE_FAULTS:
            logger.warning("%s %s could not be claimed, and will be resent", label, pk)
            return
        if job is not None:
            _slots.start(partial(_execute_and_log, job))
    _slots.wait_for_one()


def _execute_and_log(job: Job) -> None:
    logs.request_id.set(job.request_id)
    started = time.monotonic()
    execute_isolated(job)
    seconds = round(time.monotonic() - started, 3)
    facts = {"job": job._meta.label, "id": str(job.pk), "seconds": seconds}
    logger.info("%s %s ran for %s s", *facts.values(), extra={"facts": facts})


@signals.setup_logging.connect
def _keep_djangos_logging(**_: object) -> None:
    """Stop Celery from configuring logging, which it does unless this signal has a receiver."""


@signals.celeryd_init.connect
def _allow_any_user(**_: object) -> None:
    """Silence the warning about running as root. Its concern is pickled messages; ours are JSON."""
    warnings.filterwarnings("ignore", category=SecurityWarning)


@signals.worker_init.connect
def _prepare(sender: Any, **_: object) -> None:
    _slots.size = sender.concurrency
    preload()
    gc.freeze()  # Collecting these objects in a forked process would copy every page.


@signals.worker_shutting_down.connect
def _exit_after_running_jobs(**_: object) -> None:
    """Exit directly, because Celery's own shutdown takes seconds."""
    _slots.wait_for_all()
    os._exit(0)


def preload() -> None:
    """Import what jobs need, so that each job's process does not import it again."""
    if not settings.REDIS_URL:
        import_module("dashboard.core.jobs.sqlite_broker")
    for module in settings.WORKER_PRELOAD:
        import_module(module)
    for expander in EXPANDERS:
        expander.load()
    for path in handlers.registered_paths():
        import_string(path)
