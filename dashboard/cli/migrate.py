"""`topoplan migrate`."""

import click

from dashboard.cli.site import open_site


@click.command()
def command() -> None:
    """Create the database's tables, or bring them up to date."""
    open_site()
    click.echo("The database is up to date.")
