"""`topoplan gate`."""

from typing import Any
from urllib.parse import quote

import click

from dashboard.cli import options
from dashboard.cli.client import ApiError, Client, url_option
from dashboard.cli.packing import pack_inputs
from diffs.model.limits import Limits
from diffs.report.terminal import printable


@click.command()
@options.desired_options
@options.chart_options
@options.namespace_option
@click.option("--target", required=True, metavar="NAME", help="Where it is going.")
@url_option
def command(namespace: str, target: str, url: str, **given: Any) -> None:
    """Exit 0 only if exactly this input has a valid approval for the target.

    Exits 1 if it has none, and 2 if the question could not be answered.
    """
    client, paths = Client(url), options.InputPaths(**given)
    sides = paths.open(Limits.from_environment())
    form = [*pack_inputs(paths, sides, namespace, for_gate=True), ("namespace", namespace)]
    try:
        approval = client.post(f"/targets/{quote(target, safe='')}/gate", form)
    except ApiError as refusal:
        if "review_state" not in refusal.problem:
            raise
        click.echo(printable(f"Not approved. {refusal.problem['detail']}"))
        raise SystemExit(1) from None
    until = approval["expires_at"][:16].replace("T", " ")
    click.echo(f"{_sentence(approval)} Valid until {until} UTC.")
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
