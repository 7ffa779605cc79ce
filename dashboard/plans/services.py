"""Submits, finds, repeats and cancels plans, for both the pages and the REST API."""

from dataclasses import asdict, replace
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.core import rates
from dashboard.core.crypto import derive_key
from dashboard.core.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from dashboard.core.fields import storable
from dashboard.core.jobs.models import Status
from dashboard.core.jobs.queues import TERRAFORM_QUEUE
from dashboard.plans import revising
from dashboard.plans.inputs.base_values import with_base_values
from dashboard.plans.inputs.terraform_checks import checked_for_workspace
from dashboard.plans.inputs.upload_checks import screen
from dashboard.plans.inputs.uploads import seal, stored_uploads
from dashboard.plans.jobs import shards
from dashboard.plans.lifecycle import fail_plan, log
from dashboard.plans.models import ChangeRow, Plan, PlanQuerySet, Purpose
from dashboard.plans.requests import (
    BASE_VALUES,
    SOURCES,
    TERRAFORM,
    VALUES,
    GitOrigin,
    Options,
    PlanRequest,
)
from dashboard.plans.search import changes_matching, searchable
from dashboard.targets.models import Source, Target
from dashboard.targets.rules import checked_rules
from dashboard.targets.visibility import get_target, target_filter
from diffs.model.limits import MEGABYTE
from diffs.report.appliers import NO_APPLIER

# A larger upload goes to the bulk queue, since reading it would keep small plans waiting.
_BULK_BYTES = 10 * MEGABYTE


def visible_plans(user: User) -> QuerySet[Plan]:
    return _visible(user).for_review()


def _visible(user: User) -> PlanQuerySet:
    return Plan.objects.filter(target_filter(user)).select_related("author", "target")


def get_plan(user: User, plan_id: int) -> Plan:
    """Return a plan, or a drift check: its differences are shown on the same pages."""
    plan = _visible(user).filter(pk=plan_id).first()
    if plan is None:
        raise NotFoundError("There is no such plan.")
    return plan


def require_not_erased(plan: Plan) -> None:
    if plan.erased_at:
        when, erasure = f"{plan.erased_at:%Y-%m-%d %H:%M} UTC", plan.erasure
        raise ConflictError(
            f"The content of plan {plan.pk} was erased by {erasure['by']} on {when}: "
            f"{erasure['reason']}"
        )


def require_result(plan: Plan) -> None:
    require_not_erased(plan)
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
    scope: str | None = None,
    applied_by: str | None = None,
    address: str | None = None,
    has_spec_changes: bool | None = None,
    text: str | None = None,
) -> QuerySet[ChangeRow]:
    """Return the changes that pass every filter. A filter that is empty lets everything through."""
    require_result(plan)
    wanted = {
        "action__in": actions,
        "kind": kind,
        "namespace": namespace,
        "owner": owner,
        "scope": scope,
        "address_key": address and ChangeRow.key_of(address),
    }
    rows = plan.changes.filter(**{column: value for column, value in wanted.items() if value})
    if applied_by == NO_APPLIER:
        rows = rows.filter(applied_by="", owner="")
    elif applied_by:
        rows = rows.filter(applied_by=applied_by)
    if has_spec_changes is not None:
        rows = rows.filter(has_spec_changes=has_spec_changes)
    return rows.filter(changes_matching(text or ""))


def may_upload(user: User) -> None:
    """Check the role and the upload rate. Call this before the request's body is read."""
    require_role(user, Role.PLANNER)
    who = f"token {user.token.pk}" if user.token else user.pk
    rates.count("uploads", who, settings.UPLOADS_PER_MINUTE)


def request_digest(request: PlanRequest) -> str:
    return request.digest(derive_key("requests"))


def submit(user: User, request: PlanRequest, idempotency_key: str = "") -> Plan:
    """Check the request and queue its plan. A repeated idempotency key returns the first plan."""
    require_role(user, Role.PLANNER)
    digest = request_digest(request) if idempotency_key else ""
    if earlier := _earlier_plan(user, idempotency_key, digest):
        return earlier
    if not (request.desired or request.runs_terraform):
        raise InvalidError("Add the files to plan, as `desired`.", field="desired")
    plan = _draft(user, request)
    request = checked_for_workspace(user, request, plan.target)
    if plan.supersedes:
        request = revising.with_kept_values(user, request, plan.supersedes)
        request = revising.with_kept_sources(user, request, plan.supersedes)
        request = revising.with_kept_baseline(request, plan.supersedes)
    request = with_base_values(request)
    plan.options = asdict(request.options)
    plan.uses_target_baseline = _uses_target_baseline(request, plan.target)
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
            revising.require_latest_revision(plan.supersedes)
        plan.save()
        for side, content in sealed.items():
            plan.uploads.create(side=side, sealed=content)
        if plan.workspace:
            plan.jobs.create(queue=TERRAFORM_QUEUE).send()
        elif extent.unpacked_bytes > _BULK_BYTES or shards.is_large(
            extent.likely_units, extent.likely_objects
        ):
            shards.add_shards(plan, shards.shard_count(plan, extent.likely_units))
        else:
            plan.jobs.create().send()
        log(user.username, "plan.submitted", plan, ticket=plan.ticket, revises=request.supersedes)
    return plan


@transaction.atomic
def submit_failure(user: User, request: PlanRequest, cause: str) -> Plan:
    """Record that no upload could be made, as a failed plan that a commit status can link to."""
    plan = _draft(user, request)
    plan.save()
    log(user.username, "plan.submitted", plan, ticket=plan.ticket, revises=request.supersedes)
    fail_plan(plan.pk, storable(cause))
    return plan


def plan_again(user: User, plan: Plan, live: bool | None = None, **changed: Any) -> Plan:
    """Submit the stored files of a plan as a new revision.

    `changed` replaces fields of its Options. `live` says whether to compare with the target's
    cluster or snapshot, and by default is as before.
    """
    require_author(user, plan)
    require_not_erased(plan)
    request = stored_request(plan)
    if changed.get("roots", request.options.roots) != request.options.roots:
        changed["base_roots"] = []
    live = plan.uses_target_baseline if live is None else live
    options, current = replace(request.options, **changed), [] if live else request.current
    request = replace(request, git=GitOrigin(**plan.git) if plan.git else None)
    return submit(
        user, replace(request, current=current, supersedes=plan.pk, live=live, options=options)
    )


def stored_request(plan: Plan) -> PlanRequest:
    """Return a request with the plan's stored files and options. The files may hold secrets."""
    uploads = stored_uploads(plan)
    return PlanRequest(
        uploads.get("desired", []),
        uploads.get("base", []),
        uploads.get("current", []),
        uploads.get(TERRAFORM, []),
        uploads.get(VALUES, []),
        uploads.get(BASE_VALUES, []),
        sources=uploads.get(SOURCES, []),
        title=plan.title,
        ticket=plan.ticket,
        target=plan.target.name if plan.target else "",
        options=Options(**plan.options),
    )


def require_author(user: User, plan: Plan) -> None:
    """Keep stored files to the user who sent them. They may hold secrets that nobody else has."""
    if user.pk != plan.author_id:
        raise ForbiddenError("Only a plan's author can plan its stored files again.")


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
    previous = _previous_revision(user, request.supersedes)
    if previous and previous.pull and not request.git:
        message = f"Plan {previous.pk} follows a pull request. Push to that to revise the plan."
        raise ConflictError(message, field="supersedes")
    target = previous.target if previous else None
    if request.target:
        target = _target_named(user, request.target)
    if previous and previous.target != target:
        raise InvalidError("A revision needs the target of the plan it revises.", field="target")
    if target and request.options.ignore:
        raise InvalidError("A plan for a target uses that target's ignore rules.", field="ignore")
    if target and request.options.rules:
        raise InvalidError("A plan for a target uses that target's rules.", field="rules")
    rules = target.rules if target else request.options.rules
    if rules and not target:
        checked_rules(rules)
    title = _title(request.title) or _default_title(request, previous)
    earlier_authors = {previous.author_id, *previous.co_authors} if previous else set()
    plan = Plan(
        title=title,
        search=searchable(f"{title}\n{user.username}"),
        ticket=checked_ticket(request.ticket) or (previous.ticket if previous else ""),
        author=user,
        target=target,
        supersedes=previous,
        first_revision=(previous.first_revision or previous.pk) if previous else None,
        co_authors=sorted(earlier_authors - {user.pk}),
        ignore_rules=storable(target.ignore_rules if target else request.options.ignore),
        rules=rules if request.purpose == Purpose.REVIEW else "",
        rules_version=target.rules_version if target else 0,
        purpose=request.purpose,
        git_authors=previous.git_authors if previous else {},
    )
    if request.git:
        _note_origin(plan, request.git)
    return plan


def _note_origin(plan: Plan, git: GitOrigin) -> None:
    plan.repository, plan.pull = git.repository, git.pull
    plan.git = {name: value for name, value in asdict(git).items() if name != "authors"}
    plan.git_authors = dict.fromkeys(git.authors, timezone.now().isoformat()) | plan.git_authors
    plan.search += searchable(f"\n{git.repository}#{git.pull or ''}\n{git.pull_author}")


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
