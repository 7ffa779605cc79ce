"""Sends job ids to workers. A lost message costs only time, because the sweeper resends."""

import logging

from dashboard.celery import app
from dashboard.core.redis_breaker import unless_stalled

logger = logging.getLogger(__name__)

TASK = "topoplan.run_job"


def publish(model: str, pk: object, queue: str) -> bool:
    try:
        with unless_stalled():
            app.send_task(TASK, args=(model, str(pk)), queue=queue, ignore_result=True)
    except Exception as error:  # Each transport has its own exceptions.
        logger.warning(
            "The broker raised %s; %s %s will be resent", type(error).__name__, model, pk
        )
        return False
    return True
