"""Links a revision to the plan that it revises, and supersedes that plan once it has finished."""

from dataclasses import replace

from dashboard.accounts.models import User
from dashboard.core.errors import ConflictError, InvalidError
from dashboard.plans.inputs.uploads import stored_upload
from dashboard.plans.lifecycle import log
from dashboard.plans.models import Plan
from dashboard.plans.requests import BASE_VALUES, NO_VALUES, SOURCES, VALUES, Options, PlanRequest


def with_kept_baseline(request: PlanRequest, previous: Plan) -> PlanRequest:
    """Add the old version and the snapshot of the revised plan, unless the request has its own.

    Without its old version, a revision would show no deletions.
    """
    if not request.desired:
        return request
    for side in previous.erasure.get("uploads", ()):
        is_unneeded = side == "current" and request.live
        if side in request.keep and not (getattr(request, side) or is_unneeded):
            message = f"The `{side}` upload of plan {previous.pk} was erased. Send it again."
            raise InvalidError(message, field=side)
    earlier, options = Options(**previous.options), request.options
    base, current = request.base, request.current
    if "base" in request.keep and not base and (base := stored_upload(previous, "base")):
        # A base with no roots of its own follows those of the new version, if that names any.
        roots = options.base_roots or earlier.base_roots or ([] if options.roots else earlier.roots)
        options = replace(options, base_roots=roots)
        request = _with_kept_base_values(request, previous)
        if request.live is None and not previous.uses_target_baseline:
            request = replace(request, live=False)
    needs_snapshot = "current" in request.keep and not (current or request.live)
    if needs_snapshot and (current := stored_upload(previous, "current")):
        options = replace(options, current_roots=options.current_roots or earlier.current_roots)
    return replace(request, base=base, current=current, options=options)


def with_kept_values(user: User, request: PlanRequest, previous: Plan) -> PlanRequest:
    """Add the chart values of the revised plan, if the request asks for them and has none."""
    if VALUES not in request.keep or request.values:
        return request
    values = stored_upload(previous, VALUES)
    if values and user.pk != previous.author_id:
        # Another user's chart could print the secrets among them.
        message = f"Only the author of plan {previous.pk} can use its values again. Send your own."
        raise InvalidError(message, field=VALUES)
    return replace(request, values=values)


def with_kept_sources(user: User, request: PlanRequest, previous: Plan) -> PlanRequest:
    """Add the remote sources that a kept old version needs. They may be private to their sender."""
    if request.base or "base" not in request.keep or user.pk != previous.author_id:
        return request
    from dashboard.plans.inputs.building import open_bundles  # Loads the engine.

    has_base = previous.uploads.filter(side="base").exists()
    earlier = stored_upload(previous, SOURCES) if has_base else []
    kept = dict.fromkeys(bundle.without_floating() for bundle in open_bundles(earlier))
    return replace(request, sources=[*request.sources, *((SOURCES, data) for data in kept if data)])


def _with_kept_base_values(request: PlanRequest, previous: Plan) -> PlanRequest:
    """Give the old version the values that it had, so that an edit to the values is a change."""
    kept = stored_upload(previous, BASE_VALUES) or stored_upload(previous, VALUES)
    if request.base_values or not (kept or request.values):
        return request
    return replace(request, base_values=kept if any(name for name, _ in kept) else NO_VALUES + kept)


def require_latest_revision(plan: Plan) -> None:
    """Refuse a second line of revisions. Call it in the transaction that saves the new revision."""
    plan.revisions().select_for_update(no_key=True).last()  # Revisions of one change take turns.
    if newer := plan.newer_revision():
        message = f"Plan {plan.pk} has a newer revision, plan {newer.pk}. Revise that one."
        raise ConflictError(message, field="supersedes", newer_revision=newer.pk)


def supersede_earlier_revisions(plan: Plan) -> None:
    """Close the revisions before a finished plan. Call it before anything else is logged.

    The audit log's lock must be the last that a transaction takes.
    """
    earlier = plan.revisions().filter(pk__lt=plan.pk, superseded_by=None)
    for revision in list(earlier.select_for_update(no_key=True)):
        Plan.objects.filter(pk=revision.pk).update(superseded_by=plan.pk)
        log(plan.author.username, "plan.superseded", revision, by=plan.pk)
