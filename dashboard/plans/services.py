"""What users can do with plans. Pages and the API both come here."""

from dataclasses import asdict, replace

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.core import rates
from dashboard.core.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from dashboard.core.fields import storable
from dashboard.core.jobs.models import Status
from dashboard.core.jobs.queues import TERRAFORM_QUEUE
from dashboard.plans.inputs.terraform_checks import checked_for_workspace
from dashboard.plans.inputs.upload_checks import screen
from dashboard.plans.inputs.uploads import seal, stored_uploads
from dashboard.plans.jobs import shards
from dashboard.plans.lifecycle import fail_plan, log
from dashboard.plans.models import ChangeRow, Plan
from dashboard.plans.requests import TERRAFORM, Options, PlanRequest
from dashboard.targets.models import Source, Target
from dashboard.targets.visibility import get_target, target_filter
from diffs.model.limits import MEGABYTE

# Reading more than this takes long enough to keep a small plan waiting.
_BULK_BYTES = 10 * MEGABYTE


def visible_plans(user: User) -> QuerySet[Plan]:
    return Plan.objects.filter(target_filter(user)).select_related("author", "target")


def get_plan(user: User, plan_id: int) -> Plan:
    plan = visible_plans(user).filter(pk=plan_id).first()
    if plan is None:
        raise NotFoundError("There is no such plan.")
    return plan


def search_plans(user: User, text: str = "") -> QuerySet[Plan]:
    """Each word must be in the title, the author's name or the target's name."""
    plans = visible_plans(user)
    for word in text.split()[:10]:
        named = Q(author__username__icontains=word[:200]) | Q(target__name__icontains=word[:200])
        plans = plans.filter(Q(title__icontains=word[:200]) | named)
    return plans


def require_result(plan: Plan) -> None:
    if plan.status == Status.FAILED:
        raise ConflictError(f"The plan failed: {plan.error}")
    if plan.status != Status.DONE:
        raise ConflictError(f"The plan is {plan.status}, and has no result yet.")


def find_changes(
    plan: Plan,
    *,
    actions: list[str] | None = None,
    kind: str | None = None,
    namespace: str | None = None,
    owner: str | None = None,
    address: str | None = None,
    has_spec_changes: bool | None = None,
    text: str | None = None,
) -> QuerySet[ChangeRow]:
    """An empty filter lets everything through. Each word of `text` must be found."""
    require_result(plan)
    wanted = {
        "action__in": actions,
        "kind": kind,
        "namespace": namespace,
        "owner": owner,
        "address_key": address and ChangeRow.key_of(address),
    }
    rows = plan.changes.filter(**{column: value for column, value in wanted.items() if value})
    if has_spec_changes is not None:
        rows = rows.filter(has_spec_changes=has_spec_changes)
    for word in (text or "").lower().split()[:10]:
        rows = rows.filter(search__contains=word[:1000])
    return rows


def may_upload(user: User) -> None:
    """Call it before the upload is read."""
    require_role(user, Role.PLANNER)
    who = f"token {user.token.pk}" if user.token else user.pk
    rates.count("uploads", who, settings.UPLOADS_PER_MINUTE)


def submit(user: User, request: PlanRequest, idempotency_key: str = "") -> Plan:
    """Check the request and queue its plan. A repeated key gives the plan that it first made."""
    require_role(user, Role.PLANNER)
    digest = request.digest() if idempotency_key else ""
    if earlier := _earlier_plan(user, idempotency_key, digest):
        return earlier
    plan = _draft(user, request)
    request = checked_for_workspace(user, request, plan.target)
    if plan.target and request.runs_terraform:
        plan.workspace = plan.target.workspace
    plan.idempotency_key, plan.request_digest = idempotency_key, digest
    extent = screen(request, plan.ignore_rules)
    sealed = {side: seal(files) for side, files in request.uploads.items()}
    with transaction.atomic():
        if idempotency_key:
            User.objects.select_for_update(no_key=True).filter(pk=user.pk).exists()
            if earlier := _earlier_plan(user, idempotency_key, digest):
                return earlier
        if plan.supersedes:
            _require_latest_revision(plan.supersedes)
        plan.save()
        for side, content in sealed.items():
            plan.uploads.create(side=side, sealed=content)
        if plan.workspace:
            plan.jobs.create(queue=TERRAFORM_QUEUE).send()
        elif extent.unpacked_bytes > _BULK_BYTES or shards.is_large(extent.likely_units):
            shards.add_shards(plan, shards.shard_count(plan, extent.likely_units))
        else:
            plan.jobs.create().send()
        log(user.username, "plan.submitted", plan, ticket=plan.ticket, revises=request.supersedes)
        if plan.supersedes:
            log(user.username, "plan.superseded", plan.supersedes, by=plan.pk)
    return plan


def plan_again(user: User, plan: Plan, root: str = "") -> Plan:
    """A new revision from the same upload, perhaps with another Kustomize root."""
    # Otherwise the author of the files could approve them under another user's name.
    if user.pk != plan.author_id:
        raise ForbiddenError("Only its author can run a plan's upload again.")
    options, uploads = Options(**plan.options), stored_uploads(plan)
    request = PlanRequest(
        uploads.get("desired", []),
        uploads.get("base", []),
        uploads.get("current", []),
        uploads.get(TERRAFORM, []),
        title=plan.title,
        ticket=plan.ticket,
        target=plan.target.name if plan.target else "",
        supersedes=plan.pk,
        live=plan.uses_target_baseline,
        options=replace(options, roots=[root], base_roots=[]) if root else options,
    )
    return submit(user, request)


def cancel(user: User, plan: Plan) -> None:
    require_role(user, Role.PLANNER)
    if user.pk != plan.author_id and not user.is_admin:
        raise ForbiddenError("Only its author or an admin can cancel a plan.")
    if not fail_plan(plan.pk, f"Cancelled by {user.username}.", user.username, "plan.cancelled"):
        raise ConflictError("The plan has already finished.")
    plan.refresh_from_db()


def _earlier_plan(user: User, key: str, digest: str) -> Plan | None:
    earlier = user.plans.filter(idempotency_key=key).first() if key else None
    if earlier and earlier.request_digest != digest:
        raise InvalidError("This Idempotency-Key was already used for a different request.")
    return earlier and get_plan(user, earlier.pk)


def _draft(user: User, request: PlanRequest) -> Plan:
    if not (request.desired or request.runs_terraform):
        raise InvalidError("Add the files to plan, as `desired`.", field="desired")
    previous = _previous_revision(user, request.supersedes)
    target = previous.target if previous else None
    if request.target:
        target = _target_named(user, request.target)
    if previous and previous.target != target:
        raise InvalidError("A revision needs the target of the plan it revises.", field="target")
    if target and request.options.ignore:
        raise InvalidError("A plan for a target uses that target's ignore rules.", field="ignore")
    return Plan(
        title=_title(request.title) or _default_title(request, previous),
        ticket=checked_ticket(request.ticket) or (previous.ticket if previous else ""),
        author=user,
        target=target,
        supersedes=previous,
        options=asdict(request.options),
        uses_target_baseline=_uses_target_baseline(request, target),
        ignore_rules=storable(target.ignore_rules if target else request.options.ignore),
    )


def _target_named(user: User, name: str) -> Target:
    try:
        return get_target(user, storable(name))
    except NotFoundError as error:
        raise NotFoundError(error.message, field="target") from None


def _previous_revision(user: User, plan_id: int | None) -> Plan | None:
    if plan_id is None:
        return None
    previous = visible_plans(user).filter(pk=plan_id).first()
    if previous is None:
        raise NotFoundError("The plan to supersede does not exist.", field="supersedes")
    return previous


def _require_latest_revision(plan: Plan) -> None:
    Plan.objects.select_for_update(no_key=True).filter(pk=plan.pk).exists()
    if later := Plan.objects.filter(supersedes=plan).first():
        message = f"Plan {plan.pk} was already superseded by plan {later.pk}. Revise that one."
        raise ConflictError(message, field="supersedes")


def _uses_target_baseline(request: PlanRequest, target: Target | None) -> bool:
    available = target is not None and target.source != Source.NONE
    if request.live and not available:
        raise InvalidError("This needs a target with a cluster or a snapshot.", field="target")
    if request.live and request.current:
        raise InvalidError("Compare with the target or with a snapshot, not both.", field="current")
    return available and not request.current and request.live is not False


def _title(text: str) -> str:
    title = " ".join(storable(text).split())
    if len(title) > 200:
        raise InvalidError("The title must be at most 200 characters.", field="title")
    return title


def checked_ticket(url: str) -> str:
    is_link = url.lower().startswith(("https://", "http://")) and url.isprintable()
    if url and not (is_link and len(url) <= 500):
        message = "The ticket must be an http or https link of at most 500 characters."
        raise InvalidError(message, field="ticket")
    return url


def _default_title(request: PlanRequest, previous: Plan | None) -> str:
    if previous:
        return previous.title
    if request.options.destroy:
        return "Destroy the Terraform workspace"
    files = request.desired or request.terraform
    tops = dict.fromkeys(name.partition("/")[0] for name, _ in files)
    names = request.options.roots or list(tops)
    more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
    return (storable(names[0])[:150].strip() or "upload") + more
