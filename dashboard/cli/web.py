"""`topoplan web`: the web server alone."""

import click

from dashboard.cli import processes
from dashboard.cli.site import open_site, prepare_broker
from dashboard.cli.supervisor import supervise


@click.command()
@processes.port_option
@processes.host_option
def command(port: int, host: str) -> None:
    """Run only the web server."""
    address, port = processes.free_address(host, port)
    open_site(migrate=False)
    prepare_broker()

    from django.conf import settings

    supervise(processes.web(address, port), settings.SHUTDOWN_SECONDS)
