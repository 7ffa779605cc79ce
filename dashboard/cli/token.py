"""`topoplan token`."""

import click

from dashboard.cli.site import open_site, reported_faults

# As in dashboard.accounts.models, which cannot be imported before Django starts.
ROLE = click.Choice(["viewer", "planner", "approver", "admin"])


@click.group()
def command() -> None:
    """Make API tokens. The dashboard's account page lists and revokes them."""


@command.command()
@click.argument("name", metavar="USER")
@click.option("--role", type=ROLE, required=True, help="The most that the token may do.")
@click.option("--name", "purpose", default="Made on the command line", help="What it is for.")
@click.option("--days", type=int, help="How long it lasts. By default it does not expire.")
def create(name: str, role: str, purpose: str, days: int | None) -> None:
    """Print a new token for USER, who is created or promoted to ROLE if need be."""
    open_site()

    from django.db import transaction

    from dashboard.accounts.tokens import expiry_after, issue_token
    from dashboard.accounts.users import ensure_user
    from dashboard.audit.log import COMMAND_LINE

    with reported_faults(), transaction.atomic():
        user, end = ensure_user(name, role), expiry_after(days)
        _, secret = issue_token(COMMAND_LINE, user, name=purpose, role=role, expires_at=end)
    click.echo(f"A new {role} token for {user}. It is not shown again.", err=True)
    click.echo(secret)
