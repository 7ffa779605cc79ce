"""`topoplan scheduler`: the sweeper alone."""

import click

from dashboard.cli.site import open_site
from dashboard.cli.supervisor import stop_on_signals


@click.command()
def command() -> None:
    """Run only the sweeper, which resends lost jobs and deletes old plans."""
    open_site(migrate=False)

    from dashboard.core.jobs.sweeper import run_chores

    run_chores(stop_on_signals())
