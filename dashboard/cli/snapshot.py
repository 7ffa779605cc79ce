"""`topoplan snapshot`."""

from typing import Any

import click

from dashboard.cli import options
from dashboard.cli.output import progress_line, write
from diffs.model.endpoints import Endpoint
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanOptions
from diffs.report.terminal import printable
from diffs.report.yaml_lines import to_yaml


@click.command("snapshot")
@options.desired_options
@options.chart_options
@options.base_options
@options.base_chart_options
@click.option("--live", is_flag=True, hidden=True, expose_value=False)
@options.cluster_options
@options.namespace_option
@options.function_option
def command(
    kubeconfig: str | None,
    context: str | None,
    namespace: str,
    functions: tuple[Endpoint, ...],
    **paths: Any,
) -> None:
    """Print what a plan of these files needs from a live cluster, for `plan --current`.

    It only reads. Secrets are not hidden.
    """
    from diffs.kube.connect import from_files
    from diffs.kube.recording import RecordingCluster

    cluster = RecordingCluster(from_files(kubeconfig, context))
    with progress_line("Reading") as progress:
        make_plan(
            options.InputPaths(**paths).read(namespace, cluster),
            PlanOptions(namespace, functions=functions),
            progress,
        )
    write(to_yaml(cluster.snapshot()).encode())
    for warning in cluster.warnings():
        click.echo(printable(f"warning: {warning}"), err=True)
