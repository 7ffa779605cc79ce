"""`topoplan render`."""

import gc
import sys
from typing import Any

import click
import orjson

from dashboard.cli import options
from dashboard.cli.output import progress_line, write
from dashboard.gc_tuning import collect_rarely
from diffs.model.endpoints import Endpoint
from diffs.model.errors import InputError, place
from diffs.planning.request import PlanOptions
from diffs.report.terminal import printable
from diffs.report.yaml_lines import to_yaml


@click.command("render")
@options.desired_options
@options.chart_options
@click.option("--generated", is_flag=True, help="Print what controllers would derive instead.")
@options.current_option
@options.namespace_option
@options.function_option
@click.option("-o", "--output", type=click.Choice(["yaml", "json"]), default="yaml")
def command(
    generated: bool, namespace: str, output: str, functions: tuple[Endpoint, ...], **paths: Any
) -> None:
    """Print the objects that would be submitted. Secrets are not hidden."""
    collect_rarely()
    paths["follow"] = paths["follow"] and generated
    with progress_line():
        inputs = options.InputPaths(**paths).read(namespace)
    desired = inputs.desired
    if desired.by_scope is not None:
        names = ", ".join(scope.name for scope in desired.scopes)
        raise InputError(f"there are several roots; choose one with --root from: {names}")
    for found in desired.diagnostics:
        if found.severity != "note":
            _say(found.severity, place(found.file, found.line), found.message)
    for pointer in desired.unfollowed if generated else ():
        _say("warning", str(pointer.pointer.address), pointer.reason)
    for plan in desired.terraform:
        _say("warning", plan.file, "a Terraform plan is not rendered")
    failures: list[InputError] = []
    bodies = [r.body for r in desired.resources if bool(r.applier and r.applier.owner) == generated]
    if generated:
        from diffs.planning.planner import render_generated

        bodies += render_generated(
            inputs, PlanOptions(namespace, functions=functions), failures.append
        )
    has_failed = failures or any(found.severity == "error" for found in desired.diagnostics)
    for failure in failures:
        _say("error", str(failure))
    if has_failed and not bodies:
        sys.exit(2)
    if output == "json":
        style = orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE
        write(orjson.dumps(bodies, option=style))
    else:
        write("---\n".join(map(to_yaml, bodies)).encode())
    gc.freeze()  # Spares the interpreter a last search for cycles as it exits.
    if has_failed:
        sys.exit(3)


def _say(*parts: str | None) -> None:
    click.echo(printable(": ".join(filter(None, parts))), err=True)
