"""`topoplan plan`."""

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, Final

import click

from dashboard.cli import options
from dashboard.cli.output import progress_line, wants_colour, write
from dashboard.gc_tuning import collect_rarely
from diffs.assess.ignore import IgnoreRule, parse_rules
from diffs.assess.narrowing import only_clusters
from diffs.load.text import decode
from diffs.load.trees import DiskTree
from diffs.model.endpoints import Endpoint
from diffs.model.plan import Plan
from diffs.planning.parallel import make_plan_in_parallel
from diffs.planning.request import PlanOptions

if TYPE_CHECKING:
    from diffs.assess.team_rules.definition import TeamRule

FORMATS: Final = ("text", "json", "markdown", "html")


@click.command("plan")
@options.desired_options
@options.base_options
@options.chart_options
@options.base_chart_options
@options.current_option
@click.option("--live", is_flag=True, help="Compare with the cluster that kubectl would use.")
@options.cluster_options
@options.namespace_option
@options.function_option
@options.apply_options
@options.accept_unknown_option
@click.option("--ignore-file", metavar="FILE", help="Ignore rules, as YAML.")
@click.option("--rules", "rules_file", metavar="FILE", help="The team's own rules, as on a target.")
@click.option("--cluster", multiple=True, metavar="NAME", help="Show only this Cluster's part.")
@click.option("-o", "--output", type=click.Choice(FORMATS), default="text", show_default=True)
def command(
    live: bool,
    kubeconfig: str | None,
    context: str | None,
    namespace: str,
    functions: tuple[Endpoint, ...],
    strategy: str,
    field_manager: str | None,
    force_conflicts: bool,
    applier: str,
    accept_unknown: bool,
    ignore_file: str | None,
    rules_file: str | None,
    cluster: tuple[str, ...],
    output: str,
    **paths: Any,
) -> None:
    """Show what would change, with no server and no database.

    Exits 0 for no changes, 1 for changes, 2 for no plan, and 3 for a plan that is blocked.
    """
    collect_rarely()
    is_live = bool(live or kubeconfig or context)
    if is_live and paths["current"]:
        raise click.UsageError("Use --current or a live cluster, not both.")
    ignore, rules = _ignore_rules(ignore_file), _team_rules(rules_file)
    chosen = PlanOptions(
        namespace, strategy, field_manager, force_conflicts, ignore, applier, rules, functions
    )
    with progress_line() as progress, nullcontext() if is_live else _without_pydantic():
        connection = options.live_cluster(kubeconfig, context) if is_live else None
        inputs = options.InputPaths(**paths).in_name_order().read(namespace, connection)
        plan = make_plan_in_parallel(inputs, chosen, progress)
    for piece in _render(only_clusters(plan, cluster) if cluster else plan, output):
        write(piece)
    gc.freeze()  # Spares the interpreter a last search for cycles as it exits.
    # From the whole plan: a narrowed view must not pass a pipeline that the whole would stop.
    sys.exit(
        options.exit_status(plan.has_changes, plan.has_errors, plan.has_unknowns, accept_unknown)
    )


@contextmanager
def _without_pydantic() -> Iterator[None]:
    """DeepDiff imports it if it can, which slows every start and is of no use on JSON."""
    if "pydantic" in sys.modules:
        yield
        return
    sys.modules["pydantic"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["pydantic"]


def _ignore_rules(file: str | None) -> tuple[IgnoreRule, ...]:
    return parse_rules(decode(DiskTree().read(file), file), file) if file else ()


def _team_rules(file: str | None) -> "tuple[TeamRule, ...]":
    if file is None:
        return ()
    from diffs.assess.team_rules.check import read_rules

    return read_rules(decode(DiskTree().read(file), file), file)


def _render(plan: Plan, output: str) -> Iterable[bytes]:
    if output == "json":
        from diffs.report.document import dump_in_pieces

        return dump_in_pieces(plan)
    if output == "html":
        from diffs.report.html import render_html

        return [render_html(plan).encode()]
    if output == "markdown":
        from diffs.report.markdown import render_markdown

        return [render_markdown(plan).encode()]
    from diffs.report.text import render_text

    return [render_text(plan, wants_colour()).encode()]
