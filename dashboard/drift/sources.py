"""Finds what a target should be: its repository's main branch, or else its last applied input."""

from dataclasses import replace

from django.db.models import Exists, OuterRef, Q

from dashboard.core.errors import ConflictError
from dashboard.plans.inputs.uploads import stored_upload
from dashboard.plans.models import Plan, Purpose, Upload
from dashboard.plans.requests import FETCHED, PlanRequest
from dashboard.plans.services import stored_request
from dashboard.repositories.branch_requests import repository_of
from dashboard.targets.models import Target


def why_no_source(target: Target) -> str | None:
    """Say why the target cannot be checked for drift, or return None."""
    if not target.is_live:
        return f"{target} is not connected to a cluster, so it cannot be checked for drift."
    if repository_of(target):
        return None
    plan = _last_applied(target)
    if plan is None:
        return (
            f"There is nothing to compare {target} with yet. Map a repository to it, or apply "
            "a plan of manifests to it."
        )
    if plan.erased_at:
        return f"The last applied plan, {plan.pk}, was erased. Apply another to compare with."
    return None


def drift_request(target: Target) -> tuple[PlanRequest, str]:
    """Return the request to plan, and what it is made from. This may fetch, so call it in a job."""
    from dashboard.repositories.branches import main_branch_input  # Loads the engine.

    if reason := why_no_source(target):
        raise ConflictError(reason)
    if (repository := repository_of(target)) and (main := main_branch_input(target)):
        request = PlanRequest(main.desired, options=main.options)
        source = f"{repository.branch} of {repository}, at {main.commit[:10]}"
    else:
        plan = _last_applied(target)
        assert plan is not None
        request, source = _applied_request(plan), f"the last applied input, of plan {plan.pk}"
    # A field that another manager has taken is drift to report, not a conflict to stop at.
    options = replace(request.options, force_conflicts=True)
    request = replace(request, title=f"Drift check of {target}", ticket="", target=target.name)
    return replace(request, live=True, options=options, purpose=Purpose.DRIFT.value), source


def _last_applied(target: Target) -> Plan | None:
    applied = target.plans.filter(
        applied_at__isnull=False, created_at__gte=target.server_changed_at, is_terraform_only=False
    )
    # A plan that only runs Terraform has no manifests. An erased one may have had some.
    has_files = Exists(Upload.objects.filter(plan=OuterRef("pk"), side="desired"))
    return applied.filter(has_files | Q(erased_at__isnull=False)).order_by("applied_at").last()


def _applied_request(plan: Plan) -> PlanRequest:
    """Leave out the old version, whose deletions are done, and Terraform, which would run code."""
    request = stored_request(plan)
    options = replace(request.options, base_roots=[], destroy=False)
    # A remote source must be what was applied, and not what its tag or range gives today.
    sources = [*request.sources, *stored_upload(plan, FETCHED)]
    request = replace(request, base=[], base_values=[], current=[], terraform=[])
    return replace(request, sources=sources, options=options)
