"""`topoplan login-link`."""

import click

from dashboard.cli.site import open_site, reported_faults
from dashboard.cli.token import ROLE
from diffs.model.errors import TopoplanError


@click.command()
@click.argument("name", metavar="USER")
@click.option("--role", type=ROLE, help="Create or promote the user to this role if need be.")
def command(name: str, role: str | None) -> None:
    """Print a one-time link that signs USER in to the running server."""
    open_site()

    from dashboard.accounts.links import create_login_link
    from dashboard.accounts.users import ensure_user, find_user
    from dashboard.core.web import public_url

    with reported_faults():
        user = ensure_user(name, role) if role else find_user(name)
        if user is None:
            raise TopoplanError(f"there is no user named {name!r}; add --role to create one")
        link = public_url(create_login_link(user))
    click.echo(f"This link signs {user} in once, within 24 hours.", err=True)
    click.echo(link)
