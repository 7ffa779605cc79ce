"""From uploaded files to what the planner takes."""

from dataclasses import replace

from dashboard.core.crypto import derive_key
from dashboard.core.errors import ConflictError
from dashboard.plans.inputs import saved_plans
from dashboard.plans.inputs.building import build_sides, open_bundles, open_sides, plan_options
from dashboard.plans.inputs.chart_values import chart_options
from dashboard.plans.inputs.uploads import stored_uploads
from dashboard.plans.models import Plan
from dashboard.plans.requests import FETCHED, SOURCES, Options
from dashboard.targets.baseline import connect, snapshot_sources
from dashboard.targets.rules import saved_rules
from diffs.inputs.submission import Submission
from diffs.model.endpoints import parse_endpoints
from diffs.planning.request import PlanInputs, PlanOptions
from diffs.remote.content import Provider


def digest_key() -> bytes:
    return derive_key("plan digests")


def stored_inputs(plan: Plan, *more_sources: Provider) -> tuple[PlanInputs, PlanOptions]:
    """The plan's uploads, and its target's baseline as it is now."""
    options = Options(**plan.options)
    uploads = stored_uploads(plan)
    sources, charts = open_sides(uploads), chart_options(uploads, options)
    bundles = open_bundles([*uploads.get(SOURCES, ()), *uploads.get(FETCHED, ())])
    cluster = None
    if plan.target and plan.uses_target_baseline:
        if connection := connect(plan.target):
            from diffs.kube.live import LiveCluster  # Slow to import.

            cluster = LiveCluster(connection)
        elif snapshot := snapshot_sources(plan.target):
            sources["current"] = snapshot
            options = replace(options, current_roots=[])  # All of it counts.
        else:
            raise ConflictError(f"{plan.target} no longer has a cluster or a snapshot.")
    sides = build_sides(sources, options, charts, cluster, [*bundles, *more_sources])
    if plan.workspace:
        saved_plans.add_to(sides.setdefault("desired", Submission()), plan)
    inputs = PlanInputs(
        sides["desired"], base=sides.get("base"), current=sides.get("current"), cluster=cluster
    )
    functions = parse_endpoints(plan.target.functions.split()) if plan.target else ()
    chosen = plan_options(options, plan.ignore_rules)
    return inputs, replace(chosen, rules=saved_rules(plan.rules), functions=functions)
