"""Serves the page of an apply and the change record of a plan."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from dashboard.accounts.access import signed_in
from dashboard.applies import services
from dashboard.applies.models import StepState
from dashboard.core.paging import paginate
from dashboard.plans.services import get_plan
from dashboard.reviews.comments import comments_on
from dashboard.reviews.differences import Difference
from dashboard.reviews.history import rejections_elsewhere
from dashboard.reviews.htmx import objections_inline
from dashboard.reviews.standing import standing_of
from dashboard.reviews.trail import find_entries

_JOURNAL_PAGE = 200
_MOST_PRINTED = 1000


@require_POST
@objections_inline
def start(request: HttpRequest, plan_id: int) -> HttpResponse:
    user = signed_in(request)
    plan = get_plan(user, plan_id)
    apply = services.start_apply(user, plan)
    return redirect("applies:detail", plan.pk, apply.pk)


@require_safe
def detail(request: HttpRequest, plan_id: int, apply_id: int) -> HttpResponse:
    plan = get_plan(signed_in(request), plan_id)
    apply = services.get_apply(plan, apply_id)
    entries = apply.journal.all()
    counts = dict(entries.order_by().values_list("state").annotate(Count("pk")))
    if state := request.GET.get("state"):
        entries = entries.filter(state=state)
    page = paginate(entries, "position", request.GET.get("cursor"), _JOURNAL_PAGE)
    context = {
        "plan": plan,
        "apply": apply,
        "attempts": list(services.attempts(plan)),
        "counts": [(state, counts[state]) for state in StepState if state in counts],
        "entries": page.items,
        # Terraform's resources are not read back.
        "read_back": not plan.workspace or (counts and not plan.is_terraform_only),
        "more": page.next_path(request),
        "differences": [Difference.from_json(stored) for stored in apply.differences],
    }
    return render(request, "applies/detail.html", context)


@require_safe
def change_record(request: HttpRequest, plan_id: int) -> HttpResponse:
    """Show everything that an auditor asks about a change, on one page made for printing."""
    user = signed_in(request)
    plan = get_plan(user, plan_id)
    changed = plan.changes.exclude(action="unchanged")
    applies, standing = services.attempts(plan), standing_of(plan)
    context = {
        "plan": plan,
        "standing": standing,
        "decisions": sorted([*rejections_elsewhere(plan), *standing.reviews], key=lambda r: r.pk),
        "changes": changed.order_by("rank").values("action", "address")[:_MOST_PRINTED],
        "unlisted": max(0, changed.count() - _MOST_PRINTED),
        "comments": comments_on(plan),
        "applies": [(apply, apply.journal.all()[:_MOST_PRINTED]) for apply in applies],
        "most": _MOST_PRINTED,
        "entries": list(find_entries(user, plan=str(plan.pk))),
    }
    return render(request, "applies/record.html", context)
