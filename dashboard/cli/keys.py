"""`topoplan keys`."""

from pathlib import Path

import click

from dashboard.cli.site import open_site, reported_faults
from diffs.model.errors import TopoplanError

_KEY = "ENCRYPTION_KEY"


@click.group()
def command() -> None:
    """Make and rotate keys."""


@command.command()
def generate() -> None:
    """Print a new random key."""
    from dashboard.core import keyfiles

    click.echo(keyfiles.generate())


@command.command()
def add() -> None:
    """Put a new encryption key first in the data directory. Then restart the server."""
    open_site(migrate=False)

    from django.conf import settings

    from dashboard.core import keyfiles

    with reported_faults():
        keyfiles.write(_key_file(), [keyfiles.generate(), *settings.ENCRYPTION_KEYS], replace=True)
    click.echo("Added a key. Restart the server, then run: topoplan keys rotate")


@command.command()
def rotate() -> None:
    """Re-encrypt all stored data with the first encryption key."""
    open_site(migrate=False)

    from dashboard.core.rotation import reencrypt_everything

    with reported_faults():
        count = reencrypt_everything()
    click.echo(f"Re-encrypted {count:,} values. Older keys are now needed only for older backups.")


def _key_file() -> Path:
    from django.conf import settings

    from dashboard.core import environment, keyfiles

    if environment.text(_KEY):
        raise TopoplanError(f"TOPOPLAN_{_KEY} is set, so add the new key at the start of it")
    return keyfiles.path_of(_KEY, settings.DATA_DIR)
