"""Serves the review page of a plan, and the parts that the page fetches later."""

from datetime import timedelta
from typing import Any, Final

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from dashboard.accounts.access import signed_in
from dashboard.core.errors import NotFoundError
from dashboard.core.htmx import is_fragment
from dashboard.core.jobs.models import Status
from dashboard.core.paging import paginate
from dashboard.plans import services
from dashboard.plans.models import ChangeRow, Plan, Section
from dashboard.plans.pages.cards import cards, open_card
from dashboard.plans.pages.filters import Filters, listed
from dashboard.plans.pages.links import PlanLinks
from dashboard.plans.pages.requests import number
from diffs.report.document import change_from_json
from diffs.report.html.changes import layout_switch
from diffs.report.html.links import anchor
from diffs.report.html.overview import Review, later_items
from diffs.report.html.side_by_side import Diff
from diffs.report.overview.build import Overview, load_overview
from diffs.report.overview.findings import Finding
from diffs.report.overview.listing import Listing
from diffs.report.overview.navigation import SHORT_LIST
from diffs.report.sections import OVERVIEW

_CHANGES_PER_PAGE: Final = 50
# The overview and the cards share this much HTML, which keeps a first page under 200 KB.
_ROOM: Final = 163_000
_OLD_BASELINE: Final = timedelta(days=1)


@require_safe
def detail(request: HttpRequest, plan_id: int) -> HttpResponse:
    plan = services.get_plan(signed_in(request), plan_id)
    if plan.erased_at:
        return render(request, "erasure/erased.html", {"plan": plan})
    if plan.status != Status.DONE:
        return render(request, "plans/unfinished.html", {"plan": plan})
    overview = _overview(plan)
    _reword_conflicts(overview["blockers"])
    review = Review(overview, PlanLinks(plan))
    parts = {
        "jump": review.jump(),
        "urgent": review.urgent(),
        "details": review.details(),
        "tree": review.tree(),
    }
    drawn = {name: SafeString(part) for name, part in parts.items()}
    context = _listed(request, plan, overview, _ROOM - sum(map(len, drawn.values())))
    context |= (
        _header(request, plan, overview) | drawn | {"menus": context["filters"].menus(overview)}
    )
    context |= {"review": review, "has_conflicts": _has_conflicts(plan, overview)}
    return render(request, "plans/detail.html", context)


@require_safe
def changes(request: HttpRequest, plan_id: int) -> HttpResponse:
    """Return the list of changes after a filter has changed, or its next page."""
    plan = _finished_plan(request, plan_id)
    if not is_fragment(request):
        return redirect(f"{plan.get_absolute_url()}?{request.GET.urlencode()}#changes")
    is_next_page = "cursor" in request.GET
    context = _listed(request, plan, _overview(plan), 0 if is_next_page else _ROOM)
    if is_next_page:
        return render(request, "plans/cards.html", context)
    response = render(request, "plans/changes.html", context)
    query = context["filters"].query(view="unified" if _is_unified(request) else "")
    response["HX-Replace-Url"] = f"{plan.get_absolute_url()}?{query}".rstrip("?")
    return response


@require_safe
def change(request: HttpRequest, plan_id: int) -> HttpResponse:
    """Show one change, named by its `address` or by the `anchor` of its card."""
    plan = _finished_plan(request, plan_id)
    row = _addressed(request, plan)
    card = open_card(plan, row)
    if is_fragment(request):
        return render(request, "plans/change_body.html", {"plan": plan, "card": card})
    context = {"plan": plan, "row": row, "cards": [card]}
    return render(request, "plans/change.html", context | _header(request, plan, _overview(plan)))


@require_safe
def lines(request: HttpRequest, plan_id: int) -> HttpResponse:
    plan = _finished_plan(request, plan_id)
    start, stop = number(request, "start") or 0, number(request, "stop")
    diff = Diff(change_from_json(_addressed(request, plan).data), PlanLinks(plan))
    return HttpResponse(diff.rest(start) if stop is None else diff.context(start, stop))


@require_safe
def more(request: HttpRequest, plan_id: int, name: str, page: int) -> HttpResponse:
    plan = _finished_plan(request, plan_id)
    section = Section.objects.filter(plan=plan, name=name, page=page).exclude(name=OVERVIEW).first()
    if section is None:
        raise NotFoundError("This list has no such page.")
    if name == "findings":
        _reword_conflicts(section.data)
    return HttpResponse(str(later_items(section.data, PlanLinks(plan))))


def _finished_plan(request: HttpRequest, plan_id: int) -> Plan:
    plan = services.get_plan(signed_in(request), plan_id)
    services.require_result(plan)
    return plan


def _overview(plan: Plan) -> Overview:
    return load_overview(Section.objects.get(plan=plan, name=OVERVIEW, page=0).data)


def _addressed(request: HttpRequest, plan: Plan) -> ChangeRow:
    address = request.GET.get("address")
    if wanted := request.GET.get("anchor"):
        addresses = plan.changes.values_list("address", flat=True)
        address = next((each for each in addresses if anchor(each) == wanted), None)
    if address and (
        row := services.find_changes(plan, address=address).order_by("address_key").first()
    ):
        return row
    raise NotFoundError("This plan has no change with that address.")


def _has_conflicts(plan: Plan, overview: Overview) -> bool:
    """Tell whether fields that another manager owns block the plan, so that forcing would help."""
    blockers = overview["blockers"]["items"]
    return not plan.superseded_by and any(blocker["label"] == "conflict" for blocker in blockers)


def _reword_conflicts(findings: Listing[Finding]) -> None:
    """Take the command line's flag out of the engine's advice. The page has a button for it."""
    for finding in findings["items"]:
        if finding["label"] == "conflict":
            message = finding["message"]
            finding["message"] = message.replace("with --force-conflicts", "by forcing conflicts")


def _is_unified(request: HttpRequest) -> bool:
    return request.GET.get("view") == "unified"


def _header(request: HttpRequest, plan: Plan, overview: Overview) -> dict[str, Any]:
    return {
        "built": overview["built"],
        "baseline": overview["compared_with"],
        "baseline_is_old": plan.baseline_at and timezone.now() - plan.baseline_at > _OLD_BASELINE,
        "layout_switch": layout_switch("unified" if _is_unified(request) else "split"),
    }


def _listed(request: HttpRequest, plan: Plan, overview: Overview, room: int) -> dict[str, Any]:
    filters = Filters.of(request)
    rows = filters.rows(plan, overview)
    page = paginate(
        rows.defer("data", "search"), "rank", request.GET.get("cursor"), _CHANGES_PER_PAGE
    )
    following = (
        f"{reverse('plans:changes', args=[plan.pk])}?{filters.query(cursor=page.cursor or '')}"
    )
    # In a filtered list, or a short list of one scope, even a repeated edit is worth a look.
    is_short = listed(overview) <= SHORT_LIST and not overview["scope_names"]
    fold_from = None if filters or is_short else overview["distinct"]
    return {
        "plan": plan,
        "fold_from": fold_from,
        "lookalikes": overview["lookalikes"],
        "filters": filters,
        "matches": rows.count() if filters else listed(overview),
        "objects": sum(size for _, size in overview["summary"]),
        "cards": cards(plan, page.items, room, fold_from),
        "following": page.cursor and following,
        "among_all": filters.query(action="all"),
    }
