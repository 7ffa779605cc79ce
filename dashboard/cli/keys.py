"""`topoplan keys`."""

import click

from dashboard.cli.site import open_site, reported_faults
from diffs.model.errors import TopoplanError


@click.group()
def command() -> None:
    """Make and rotate keys."""


@command.command()
def generate() -> None:
    """Print a new random key."""
    from dashboard.core import keyfiles

    click.echo(keyfiles.generate())


@command.command()
@click.option("--digest", is_flag=True, help="A digest key instead. Rotating it ends approvals.")
def add(digest: bool) -> None:
    """Put a new encryption key first in the data directory. Then restart the server."""
    open_site(migrate=False)

    from django.conf import settings

    from dashboard.core import environment, keyfiles

    name = "DIGEST_KEY" if digest else "ENCRYPTION_KEY"
    if environment.text(name):
        raise TopoplanError(f"TOPOPLAN_{name} is set, so add the new key at the start of it")
    with reported_faults():
        keys = [keyfiles.generate(), *keyfiles.load(name, settings.DATA_DIR)]
        keyfiles.write(keyfiles.path_of(name, settings.DATA_DIR), keys, replace=True)
    click.echo("Added a key. Restart the server, then run: topoplan keys rotate")


@command.command()
def rotate() -> None:
    """Re-encrypt all stored data with the first encryption key, and use the first digest key."""
    open_site(migrate=False)

    from dashboard.audit.rekeying import change_digest_key
    from dashboard.core.rotation import reencrypt_everything

    with reported_faults():
        count = reencrypt_everything()
        if change_digest_key():
            click.echo("Changed the digest key. To gate or apply an earlier plan, plan it again.")
    click.echo(f"Re-encrypted {count:,} values. Older keys are now needed only for older backups.")
