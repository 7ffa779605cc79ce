"""`topoplan render`."""

import gc
import sys
from typing import Any

import click
import orjson

from dashboard.cli import options
from dashboard.cli.output import write
from dashboard.gc_tuning import collect_rarely
from diffs.model.errors import InputError, place
from diffs.planning.request import PlanOptions
from diffs.report.terminal import printable
from diffs.report.yaml_lines import to_yaml


@click.command("render")
@options.desired_options
@click.option("--generated", is_flag=True, help="Print what controllers would derive instead.")
@options.current_option
@options.namespace_option
@click.option("-o", "--output", type=click.Choice(["yaml", "json"]), default="yaml")
def command(generated: bool, namespace: str, output: str, **paths: Any) -> None:
    """Print the objects that would be submitted. Secrets are not hidden."""
    collect_rarely()
    inputs = options.InputPaths(**paths).read()
    for found in inputs.desired.diagnostics:
        if found.severity != "note":
            _say(found.severity, place(found.file, found.line), found.message)
    for plan in inputs.desired.terraform:
        _say("warning", plan.file, "a Terraform plan is not rendered")
    failures: list[InputError] = []
    if generated:
        from diffs.planning.planner import render_generated

        bodies = render_generated(inputs, PlanOptions(namespace), failures.append)
    else:
        bodies = [resource.body for resource in inputs.desired.resources]
    for failure in failures:
        _say("error", str(failure))
    if failures and not bodies:
        sys.exit(2)
    if output == "json":
        style = orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE
        write(orjson.dumps(bodies, option=style))
    else:
        write("---\n".join(map(to_yaml, bodies)).encode())
    gc.freeze()  # Spares the interpreter a last search for cycles as it exits.
    if failures:
        sys.exit(3)


def _say(*parts: str | None) -> None:
    click.echo(printable(": ".join(filter(None, parts))), err=True)
