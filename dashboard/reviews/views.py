"""Serves the inbox, the forms of the review panel, and the comparison of two revisions."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from dashboard.accounts.access import signed_in
from dashboard.core.errors import InvalidError
from dashboard.core.htmx import is_fragment
from dashboard.plans.services import get_plan
from dashboard.reviews import comments, decisions, rechecks
from dashboard.reviews.htmx import objections_inline
from dashboard.reviews.listing import RECENT, awaiting_review
from dashboard.reviews.models import Decision
from dashboard.reviews.revisions import compare_revisions

_PAGE_SIZE = 50


@require_safe
def inbox(request: HttpRequest) -> HttpResponse:
    page = awaiting_review(signed_in(request), request.GET.get("cursor"), _PAGE_SIZE)
    context = {"plans": page.items, "older": page.next_path(request), "days": RECENT.days}
    return render(request, "reviews/inbox.html", context)


@require_POST
@objections_inline
def decide(request: HttpRequest, plan_id: int) -> HttpResponse:
    user = signed_in(request)
    plan = get_plan(user, plan_id)
    if request.POST.get("decision") not in Decision.values:
        raise InvalidError("Choose to approve or to reject.")
    decisions.decide(
        user,
        plan,
        Decision(request.POST["decision"]),
        digest=request.POST.get("digest", ""),
        comment=request.POST.get("comment", ""),
        accept_unknown=request.POST.get("accept_unknown") == "on",
    )
    return redirect(plan)


@objections_inline
def thread(request: HttpRequest, plan_id: int) -> HttpResponse:
    """Show or add to the comments on the change at `?address=`, or on the plan as a whole."""
    user = signed_in(request)
    plan, address = get_plan(user, plan_id), request.GET.get("address", "")
    if request.method == "POST":
        comments.add_comment(user, plan, request.POST.get("text", ""), address)
    if not is_fragment(request):
        return redirect(plan)
    found = comments.comments_on(plan).filter(address=address)
    return render(
        request, "reviews/thread.html", {"plan": plan, "address": address, "comments": found}
    )


@require_POST
@objections_inline
def set_ticket(request: HttpRequest, plan_id: int) -> HttpResponse:
    user = signed_in(request)
    plan = get_plan(user, plan_id)
    comments.set_ticket(user, plan, request.POST.get("ticket", ""))
    return redirect(plan)


@require_safe
def revision(request: HttpRequest, plan_id: int) -> HttpResponse:
    user = signed_in(request)
    plan = get_plan(user, plan_id)
    earlier, found = compare_revisions(user, plan)
    context = {"plan": plan, "earlier": earlier, "differences": found}
    return render(request, "reviews/revision.html", context)


@require_POST
def try_rules(request: HttpRequest, name: str) -> HttpResponse:
    """Show what the rules in a target's form would have said of its recent plans."""
    try:
        trial = rechecks.try_rules(signed_in(request), name, request.POST.get("rules", ""))
    except InvalidError as error:
        return render(request, "reviews/trial.html", {"error": error.message})
    return render(request, "reviews/trial.html", {"trial": trial})
