"""`topoplan gate`."""

from typing import Any
from urllib.parse import quote

import click

from dashboard.cli.client import ApiError, Client, url_option
from dashboard.cli.packing import pack
from diffs.load.sources import open_path
from diffs.model.limits import Limits


@click.command()
@click.option(
    "-f",
    "--filename",
    "paths",
    metavar="PATH",
    multiple=True,
    required=True,
    help="What is about to be deployed.",
)
@click.option("--root", help="The Kustomize overlay to build, as given to `submit`.")
@click.option("-n", "--namespace", default="default", help="For objects that name none.")
@click.option("--target", required=True, metavar="NAME", help="Where it is going.")
@url_option
def command(
    paths: tuple[str, ...], root: str | None, namespace: str, target: str, url: str
) -> None:
    """Exit 0 only if exactly this input has a valid approval for the target.

    Exits 1 if it has none, and 2 if the question could not be answered.
    """
    client, limits = Client(url), Limits.from_environment()
    packed = pack([open_path(path, limits) for path in paths], limits, root)
    form = [*packed.form("desired"), ("namespace", namespace)]
    try:
        approval = client.post(f"/targets/{quote(target, safe='')}/gate", form)
    except ApiError as refusal:
        if "review_state" not in refusal.problem:
            raise
        click.echo(f"Not approved. {refusal.problem['detail']}")
        raise SystemExit(1) from None
    click.echo(f"{_sentence(approval)} Valid until {approval['expires_at'][:16]} UTC.")
    if approval["blocked"]:
        click.echo("warning: the plan has errors, or parts that could not be predicted", err=True)
    click.echo(approval["url"])


def _sentence(approval: dict[str, Any]) -> str:
    target = approval["target"]
    if override := approval["override"]:
        return f"EMERGENCY OVERRIDE for {target} by {override['by']}: {override['reason']!r}."
    if approval["basis"] == "waiver":
        return f"{target} needs no approval of this plan."
    return f"Approved for {target} by {', '.join(approval['approved_by'])}."
