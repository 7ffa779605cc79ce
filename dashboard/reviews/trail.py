"""Reading the audit log. It lives here because who may read an entry depends on its target."""

from datetime import UTC, date, datetime, time
from typing import Literal

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import StreamingHttpResponse

from dashboard.accounts.models import User
from dashboard.audit.export import csv_lines, json_lines
from dashboard.audit.models import Entry
from dashboard.core.paging import in_batches
from dashboard.targets.visibility import visible_targets

_FORMATS = {
    "jsonl": (json_lines, "application/jsonl"),
    "csv": (csv_lines, "text/csv; charset=utf-8"),
}


def visible_entries(user: User) -> QuerySet[Entry]:
    """Admins read everything; others, what happened to the plans that they can see."""
    if user.is_admin:
        return Entry.objects.all()
    # An older entry belongs to a deleted target of the same name.
    target = visible_targets(user).filter(name=OuterRef("target"), created_at__lte=OuterRef("at"))
    return Entry.objects.exclude(plan="").filter(Q(target="") | Exists(target))


def find_entries(
    user: User,
    *,
    actor: str = "",
    action: str = "",
    target: str = "",
    plan: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[Entry]:
    """`action` may be a prefix, such as "apply.". Dates are in UTC, and both are included."""
    conditions = {
        "actor__iexact": actor[:200],
        "action__startswith": action[:200],
        "target": target,
        "plan": plan.removeprefix("#"),
        "at__gte": since and datetime.combine(since, time.min, UTC),
        "at__lte": until and datetime.combine(until, time.max, UTC),
    }
    return visible_entries(user).filter(**{k: v for k, v in conditions.items() if v})


def download(entries: QuerySet[Entry], form: Literal["jsonl", "csv"]) -> StreamingHttpResponse:
    lines, content_type = _FORMATS[form]
    headers = {"Content-Disposition": f'attachment; filename="topoplan-audit.{form}"'}
    return StreamingHttpResponse(lines(in_batches(entries, "seq")), content_type, headers=headers)
