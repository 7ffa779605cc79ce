"""`topoplan backup`."""

from pathlib import Path

import click

from dashboard.cli.site import open_site, reported_faults, start_django


@click.group()
def command() -> None:
    """Back up the database and the generated keys, or restore them."""


@command.command()
@click.argument("folder", type=click.Path(path_type=Path))
def create(folder: Path) -> None:
    """Write a backup to FOLDER, which must be new. The server may be running."""
    open_site(migrate=False)

    from dashboard.core.backups import back_up

    with reported_faults():
        back_up(folder)
    click.echo(f"Backed up to {folder}. Keys that are set in the environment are not included.")


@command.command()
@click.argument("folder", type=click.Path(path_type=Path))
def restore(folder: Path) -> None:
    """Restore the backup in FOLDER into an empty database."""
    start_django()

    from dashboard.core import backups

    with reported_faults():
        backups.restore(folder)
    click.echo("Restored. Check it with: topoplan audit verify")
