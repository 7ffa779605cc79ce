"""Names the queues that workers serve, and the limits of the jobs on each."""

from typing import Final, NamedTuple

from django.conf import settings

DEFAULT_QUEUE: Final = "default"
# Large plans have worker slots of their own, so that nothing else waits behind them.
BULK_QUEUE: Final = "bulk"
TERRAFORM_QUEUE: Final = "terraform"


class Queue(NamedTuple):
    name: str
    # Added to TOPOPLAN_JOB_SECONDS.
    extra_seconds: int = 0
    # Between SIGTERM and SIGKILL, for a job that must save its state before it ends.
    grace_seconds: int = 0
    # A worker serves the queue only when told to, because its jobs run users' code.
    opt_in: bool = False


def all_queues() -> dict[str, Queue]:
    grace = settings.TERRAFORM_STOP_SECONDS
    terraform = Queue(TERRAFORM_QUEUE, settings.TERRAFORM_SECONDS + grace, grace, opt_in=True)
    return {queue.name: queue for queue in (Queue(DEFAULT_QUEUE), Queue(BULK_QUEUE), terraform)}


def standard_queues() -> list[str]:
    """Return the names of the queues that a worker serves unless told otherwise."""
    return [queue.name for queue in all_queues().values() if not queue.opt_in]
