"""`topoplan worker`: Celery workers alone."""

import click

from dashboard.cli import processes
from dashboard.cli.site import open_site, prepare_broker
from dashboard.cli.supervisor import supervise


@click.command()
@click.option(
    "--queue",
    "queues",
    multiple=True,
    help="A queue to serve; repeat for several. Default: default and bulk, never terraform.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1),
    help="Jobs at once on each queue. Default: TOPOPLAN_WORKER_CONCURRENCY.",
)
def command(queues: tuple[str, ...], concurrency: int | None) -> None:
    """Run only workers, one for each queue."""
    open_site(migrate=False)
    prepare_broker()

    from django.conf import settings

    from dashboard.core.jobs.queues import all_queues, standard_queues
    from dashboard.core.jobs.shutdown import wait_for_running_jobs

    known = all_queues()
    if unknown := set(queues).difference(known):
        raise click.UsageError(f"The queues are {', '.join(known)}; not {min(unknown)!r}.")
    workers = processes.workers(
        queues or standard_queues(), concurrency or settings.WORKER_CONCURRENCY
    )
    supervise(workers, settings.SHUTDOWN_SECONDS)
    if any(known[name].grace_seconds for name in queues):
        wait_for_running_jobs()
