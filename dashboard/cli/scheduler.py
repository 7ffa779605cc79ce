"""`topoplan scheduler`: the sweeper alone."""

import click

from dashboard.cli import processes
from dashboard.cli.site import open_site


@click.command()
def command() -> None:
    """Run only the sweeper, which resends lost jobs and deletes old plans."""
    open_site(migrate=False)
    processes.sweeper()
