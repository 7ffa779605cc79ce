"""Lists what was approved, rejected, merged or applied on a target, newest first."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Final, NamedTuple

from django.urls import reverse

from dashboard.applies.models import Apply
from dashboard.audit.models import Entry
from dashboard.plans.models import Plan
from dashboard.repositories.models import Check, PullState
from dashboard.reviews.models import Decision, Review
from dashboard.targets.models import Target

_END: Final = datetime(9000, 1, 1, tzinfo=UTC)
_DECISIONS: Final[dict[str, tuple[str, str]]] = {
    Decision.APPROVE: ("Approved", "success"),
    Decision.REJECT: ("Rejected", "danger"),
    Decision.OVERRIDE: ("Overridden", "danger"),
}
_APPLIES: Final = {
    "done": ("Applied", "success"),
    "partial": ("Partly applied", "warning"),
    "stale": ("Not applied: stale", "warning"),
    "failed": ("Apply failed", "danger"),
}


class Happening(NamedTuple):
    at: datetime
    label: str
    tone: str
    by: str
    title: str
    # Empty for a merged pull request whose plan has been deleted.
    url: str
    note: str = ""


def timeline(
    target: Target, before: datetime | None, limit: int
) -> tuple[list[Happening], datetime | None]:
    """Return what happened before a time, and the time to go on from if there is more."""
    sources = (_decisions, _waivers, _merges, _applies)
    found = [one for source in sources for one in source(target, before or _END, limit + 1)]
    found.sort(key=lambda happening: happening.at, reverse=True)
    if len(found) <= limit:
        return found, None
    # A forge gives times in whole seconds, so a page must not end between two that are equal.
    shown = [one for one in found if one.at >= found[limit - 1].at]
    return shown, shown[-1].at


def _decisions(target: Target, before: datetime, limit: int) -> Iterator[Happening]:
    reviews = Review.objects.filter(plan__target=target, created_at__lt=before)
    for review in reviews.select_related("reviewer", "plan").order_by("-created_at")[:limit]:
        label, tone = _DECISIONS[review.decision]
        yield Happening(review.created_at, label, tone, str(review.reviewer), *_link(review.plan))


def _waivers(target: Target, before: datetime, limit: int) -> Iterator[Happening]:
    """A waiver is no stored decision, so the audit log is its only record."""
    entries = Entry.objects.filter(
        action="review.waived", target=target.name, at__gte=target.created_at, at__lt=before
    )
    for entry in entries.order_by("-seq")[:limit]:
        url = reverse("plans:detail", args=[entry.plan])
        yield Happening(entry.at, "Waived", "success", "", f"#{entry.plan} {entry.subject}", url)


def _merges(target: Target, before: datetime, limit: int) -> Iterator[Happening]:
    checks = Check.objects.filter(
        target=target, is_reached=True, pull__state=PullState.MERGED, pull__ended_at__lt=before
    )
    for check in checks.select_related("pull__repository", "plan").order_by("-pull__ended_at")[
        :limit
    ]:
        pull = check.pull
        title, url = _link(check.plan) if check.plan else (pull.title, "")
        assert pull.ended_at is not None
        yield Happening(pull.ended_at, "Merged", "info", pull.merged_by, title, url, str(pull))


def _applies(target: Target, before: datetime, limit: int) -> Iterator[Happening]:
    applies = Apply.objects.filter(target=target, finished_at__lt=before, status__in=_APPLIES)
    applies = applies.select_related("started_by", "plan").defer("differences", "log", "outputs")
    for apply in applies.order_by("-finished_at")[:limit]:
        assert apply.finished_at is not None
        title, url = _link(apply.plan)[0], reverse("applies:detail", args=[apply.plan_id, apply.pk])
        yield Happening(
            apply.finished_at, *_APPLIES[apply.status], str(apply.started_by), title, url
        )


def _link(plan: Plan) -> tuple[str, str]:
    return f"#{plan.pk} {plan.title}", plan.get_absolute_url()
