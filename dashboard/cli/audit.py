"""`topoplan audit`."""

import click

from dashboard.cli.site import open_site, reported_faults

_MOST_PROBLEMS = 20


@click.group()
def command() -> None:
    """Work with the audit log."""


@command.command()
@click.option("--anchor", metavar="HASH", help="A hash noted earlier, which must still be there.")
def verify(anchor: str | None) -> None:
    """Check the audit log's hash chain. Exits 1 if it is broken."""
    open_site(migrate=False)

    from dashboard.audit.verify import verify as verify_chain

    with reported_faults():
        verdict = verify_chain(anchor)
    if verdict.problems:
        click.echo("The audit log is BROKEN.")
        for problem in verdict.problems[:_MOST_PROBLEMS]:
            click.echo(f"  {problem}")
        if len(verdict.problems) > _MOST_PROBLEMS:
            click.echo(f"  There are {len(verdict.problems) - _MOST_PROBLEMS:,} more problems.")
        raise SystemExit(1)
    click.echo(f"The audit log is intact. Entries: {verdict.entries:,}")
    click.echo(f"Last hash: {verdict.last_hash}")
