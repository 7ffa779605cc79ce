"""`topoplan submit`."""

import sys
import time
from pathlib import Path
from typing import Any

import click

from dashboard.cli import options
from dashboard.cli.client import Client, Form, url_option
from dashboard.cli.output import progress_line, wants_colour, write
from dashboard.cli.packing import pack_configuration, pack_inputs
from diffs.assess.team_rules.definition import parse_team_rules
from diffs.load.sources import open_path
from diffs.load.text import decode
from diffs.load.trees import DiskTree
from diffs.model.errors import InputError, TopoplanError
from diffs.model.limits import Limits
from diffs.report.document import plan_from_json
from diffs.report.terminal import printable
from diffs.report.text import render_text
from diffs.terraform.plan_file import HCL

_FIELDS = ("title", "ticket", "target", "supersedes", "live", "destroy")
_PLAN_OPTIONS = ("namespace", "strategy", "field_manager", "force_conflicts", "applier")
_LONGEST_PAUSE = 1.0


@click.command()
@options.files_options(required=False)
@options.base_options
@options.chart_options
@options.base_chart_options
@options.current_option
@url_option
@click.option("--target", metavar="NAME", help="The environment that the change is for.")
@click.option(
    "--live/--no-live",
    default=None,
    help="Compare with the target's cluster or snapshot. Default: yes, without --current.",
)
@click.option(
    "--terraform",
    "configuration",
    multiple=True,
    metavar="PATH",
    help="A root module to plan in the target's workspace, alone or beside -f.",
)
@click.option("--destroy", is_flag=True, help="Plan to destroy the target's workspace.")
@click.option("--title", help="Default: the paths.")
@click.option("--ticket", metavar="URL", help="A link to the change ticket.")
@click.option("--supersedes", metavar="ID", type=int, help="The plan that this one revises.")
@options.namespace_option
@options.apply_options
@options.accept_unknown_option
@click.option("--ignore-file", "--ignore", metavar="FILE", help="Ignore rules, without --target.")
@click.option("--rules", "rules_file", metavar="FILE", help="The team's rules, without --target.")
@click.option(
    "-o",
    "--output",
    type=click.Choice(["summary", "text", "json", "markdown", "html"]),
    default="summary",
    show_default=True,
)
@click.option(
    "--timeout",
    type=click.IntRange(1),
    default=3600,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait. The plan carries on without us.",
)
def command(
    url: str,
    ignore_file: str | None,
    rules_file: str | None,
    output: str,
    timeout: int,
    **given: Any,
) -> None:
    """Send files to a dashboard, wait for the plan, and print its summary and link.

    Exits as `plan` does: 0 for no changes, 1 for changes, 2 for no plan, 3 if it is blocked.
    """
    client = Client(url)
    fields = {name: given.pop(name) for name in (*_FIELDS, *_PLAN_OPTIONS)}
    if fields["applier"] == "auto":
        del fields["applier"]  # A dashboard of an earlier version refuses a field that it lacks.
    configuration, accept_unknown = given.pop("configuration"), given.pop("accept_unknown")
    paths = options.InputPaths(**given)
    if not (paths.files or configuration or fields["destroy"]):
        raise click.UsageError("Name what to plan, with -f, --terraform or --destroy.")
    if rules_file is not None:
        fields["rules"] = decode(DiskTree().read(rules_file), rules_file)
        parse_team_rules(fields["rules"], rules_file)  # The server does not know the file's name.
    if ignore_file:
        fields["ignore"] = decode(DiskTree().read(ignore_file), ignore_file)
    if not (fields["title"] or fields["supersedes"] or fields["destroy"]):
        fields["title"] = _title(paths, configuration)
    texts = [(name, str(value)) for name, value in fields.items() if value is not None]
    has_target = bool(fields["target"] or fields["supersedes"])
    files = _files(paths, configuration, fields["namespace"], has_target=has_target)
    plan = _wait(client, client.post("/plans", [*texts, *files]), timeout)
    if plan["status"] == "failed":
        raise TopoplanError(f"{plan['error']} ({plan['url']})")
    _show(client, plan, output)
    has_errors, has_unknowns = plan.get("has_errors", plan["blocked"]), plan.get("has_unknowns")
    sys.exit(
        options.exit_status(plan["has_changes"], has_errors, bool(has_unknowns), accept_unknown)
    )


def _title(paths: options.InputPaths, configuration: tuple[str, ...]) -> str:
    named = (*configuration, *paths.files)
    names = [Path(path).resolve().name if path == "." else path for path in named]
    return printable(", ".join(paths.roots or [*names, *paths.more_files]))[:200]


def _files(
    paths: options.InputPaths, configuration: tuple[str, ...], namespace: str, *, has_target: bool
) -> Form:
    limits = Limits.from_environment()
    sources = [open_path(path, limits) for path in configuration]
    form = list(pack_configuration(sources)) if sources else []
    if not paths.files and (paths.base or paths.base_ref or paths.current):
        raise click.UsageError(
            "A base or a snapshot is for manifests: Terraform has its own state."
        )
    sides = paths.open(limits)
    try:
        return [*form, *pack_inputs(paths, sides, namespace)] if sides else form
    except InputError as error:
        # Configuration alone can be named with -f. The server says if the target takes it.
        if error.cause != HCL or len(sides) > 1 or form or paths.roots or not has_target:
            raise
        return pack_configuration(sides["desired"])


def _wait(client: Client, accepted: dict[str, Any], timeout: int) -> dict[str, Any]:
    click.echo(f"Submitted plan {accepted['id']}; waiting for it.", err=True)
    deadline, pause = time.monotonic() + timeout, 0.05
    with progress_line("Waiting for a worker") as progress:
        while time.monotonic() < deadline:
            plan: dict[str, Any] = client.get(f"/plans/{accepted['id']}")
            if plan["status"] in ("done", "failed"):
                return plan
            progress(plan["progress"]["percent"], 100)
            time.sleep(pause := min(pause * 1.3, _LONGEST_PAUSE))
    raise TopoplanError(f"the plan is unfinished after {timeout} seconds: {accepted['url']}")


def _show(client: Client, plan: dict[str, Any], output: str) -> None:
    """The link is the last line. Beside a document it goes to standard error."""
    export = f"/plans/{plan['id']}/export?format="
    if output == "summary":
        counts = ", ".join(f"{action} {n:,}" for action, n in plan["summary"].items() if n)
        blocked = " The plan is blocked." if plan["blocked"] else ""
        click.echo(printable(f"{plan['headline']}."))
        click.echo(printable(f"Objects: {counts or 'none'}.{blocked}"))
        click.echo(printable(f"Review: {plan['review_state']}."))
        for result in plan.get("rules", ()):
            click.echo(printable(result["message"]))
    elif output == "text":
        write(render_text(plan_from_json(client.get(f"{export}json")), wants_colour()).encode())
    else:
        write(client.download(export + output))
    click.echo(printable(plan["url"]), err=output not in ("summary", "text"))
