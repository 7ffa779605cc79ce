"""Erases the content of a plan from every table. Its digests, decisions and audit entries stay."""

from typing import Final

import orjson
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.applies.models import JournalEntry
from dashboard.core.errors import ConflictError, InvalidError
from dashboard.core.fields import storable
from dashboard.core.jobs.models import UNFINISHED, Status
from dashboard.drift.storage import erase_copies
from dashboard.plans.lifecycle import fail_plan, lock, log
from dashboard.plans.models import Document, Plan
from dashboard.repositories.scheduling import clear_comment
from dashboard.reviews.history import same_input
from dashboard.reviews.models import Decision
from dashboard.webhooks.models import Delivery

ERASED: Final = "(erased)"
LONGEST_REASON: Final = 500
# The options that quote the upload. The policy still reads the others.
_QUOTING_OPTIONS: Final = ("roots", "base_roots", "current_roots", "ignore", "rules")


def erase(user: User, plan: Plan, reason: str) -> None:
    """Erase the plan, cancelling it first if it is unfinished. Erasing it again does nothing."""
    require_role(user, Role.ADMIN)
    reason = " ".join(storable(reason).split())
    if not 0 < len(reason) <= LONGEST_REASON:
        raise InvalidError(f"Give a reason of at most {LONGEST_REASON} characters.", field="reason")
    with transaction.atomic():
        lock(plan.pk)
        plan.refresh_from_db()
        if plan.erased_at:
            return
        if plan.applies.filter(status__in=UNFINISHED).exists():
            raise ConflictError("The plan is being applied. Erase it when the apply has ended.")
        sides = sorted(plan.uploads.values_list("side", flat=True))
        _erase_deliveries(plan)
        _erase_discussion(plan)
        _erase_applies(plan)
        erase_copies(plan)
        fail_plan(plan.pk, f"Cancelled by {user}.", user.username, "plan.cancelled")
        plan.refresh_from_db()
        plan.erased_at = timezone.now()
        plan.erasure = {"by": user.username, "reason": reason, "uploads": sides}
        _erase_result(plan)
        clear_comment(plan)
        log(user.username, "plan.erased", plan, reason, digest=plan.digest)
        transaction.on_commit(_empty_write_ahead_log, robust=True)


def plans_that_may_share_content(plan: Plan) -> QuerySet[Plan]:
    """Return the other revisions and the other plans of the same input. Each has its own copy."""
    return (
        Plan.objects.filter(Q(pk__in=plan.revisions().order_by()) | Q(pk__in=same_input(plan)))
        .filter(erased_at=None)
        .exclude(pk=plan.pk)
        .order_by("pk")
    )


def _erase_result(plan: Plan) -> None:
    plan.uploads.all().delete()
    plan.changes.all().delete()
    plan.sections.all().delete()
    Document.objects.filter(plan=plan).delete()
    plan.jobs.update(sealed_findings=b"", error="")
    # Lists show one of these two as the plan's result.
    notice = f"Erased by {plan.erasure['by']}"
    plan.headline, plan.error = (notice, "") if plan.status == Status.DONE else ("", notice)
    plan.root_choices, plan.ignore_rules, plan.rules = [], "", ""
    # A denial stays without the objects that it names, so that it still holds back the input.
    plan.rule_results = [
        result | {"addresses": [], "count": 0, "message": f"Rule {result['rule']} denied it."}
        for result in plan.rule_results
        if result["outcome"] == "deny"
    ]
    plan.options = {k: v for k, v in plan.options.items() if k not in _QUOTING_OPTIONS}
    if override := plan.reviews.filter(decision=Decision.OVERRIDE).last():
        plan.override_reason = f"{ERASED} (by {override.reviewer})"
    plan.save()


def _erase_discussion(plan: Plan) -> None:
    """Keep each decision without its text, so that a rejection still holds back the input."""
    plan.comments.all().delete()
    plan.reviews.exclude(comment="").update(comment=ERASED)


def _erase_applies(plan: Plan) -> None:
    """Keep how each attempt and each step ended, without saying what was written."""
    JournalEntry.objects.filter(apply__plan=plan).update(address=ERASED, message="")
    for apply in plan.applies.only("plan", "authority"):
        if override := apply.authority.get("override"):
            override["reason"] = ERASED
            apply.save(update_fields=["authority"])
    plan.applies.update(message="", error="", log="", differences=[], outputs=[])


def _erase_deliveries(plan: Plan) -> None:
    """Delete the webhook messages about the plan, sent or not, and those that quote its reviews."""
    _deliveries_about(plan.pk).delete()
    # A rejection is also announced for every other plan of the same input.
    for rejection in plan.reviews.filter(decision=Decision.REJECT):
        quoted = f'"comment":{orjson.dumps(rejection.comment).decode()}'
        for other in same_input(plan).values_list("pk", flat=True):
            _deliveries_about(other).filter(body__contains=quoted).delete()


def _deliveries_about(plan_id: int) -> QuerySet[Delivery]:
    return Delivery.objects.filter(body__contains=f'"plan":{{"id":{plan_id},')


def _empty_write_ahead_log() -> None:
    """SQLite overwrites deleted rows with zeros, but its log keeps the earlier pages."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
