"""Fills the new columns of stored plans. PostgreSQL cannot do this where it alters the table."""

import unicodedata
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.utils import timezone

LEVELS = ("critical", "high", "medium", "low")


def fill(apps: Apps, _: object) -> None:
    plans = apps.get_model("plans", "Plan").objects
    for pk in list(plans.order_by("pk").values_list("pk", flat=True)):
        plan = plans.select_related("author", "supersedes").get(pk=pk)
        if previous := plan.supersedes:
            plan.first_revision = previous.first_revision or previous.pk
            plan.co_authors = sorted({previous.author_id, *previous.co_authors} - {plan.author_id})
            # Also if this revision failed: an upgrade must not revive an approval.
            plans.filter(pk=previous.pk).update(superseded_by=pk)
        text = f"{plan.title}\n{plan.author.username}"
        plan.search = unicodedata.normalize("NFC", text).lower()
        if overview := plan.sections.filter(name="overview", page=0).first():
            found = dict(overview.data["risk_levels"])
            plan.risk = next((level for level in LEVELS if level in found), "")
        plan.apply_state = apply_state(plan)
        valid = plan.reviews.filter(expires_at__gt=timezone.now()).exclude(decision="reject")
        needed = plan.target.required_approvals if plan.target else 1
        plan.approval_announced = valid.count() >= max(needed, 1)
        plan.save()


def apply_state(plan: Any) -> str:
    last = plan.applies.order_by("pk").last()
    if last is None:
        return ""
    if last.status == "done":
        return "applied-differs" if last.matches is False else "applied"
    if last.status not in ("failed", "stale"):
        return "manifests-only" if last.status == "partial" else "applying"
    if plan.applies.filter(journal__state__in=("written", "partial", "unknown")).exists():
        return "partly-applied"
    return "stale" if last.status == "stale" else "apply-failed"


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0004_revisions_risk_and_state"),
        ("applies", "0001_initial"),
        ("reviews", "0001_initial"),
    ]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
