"""Serves the pages that submit a plan, follow its progress, cancel it and plan it again."""

from contextlib import suppress

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from dashboard.accounts.access import require_role, signed_in
from dashboard.accounts.models import Role
from dashboard.core.errors import ConflictError
from dashboard.core.forms import posted, shown_on
from dashboard.core.htmx import is_fragment
from dashboard.core.jobs.models import Status
from dashboard.plans import services
from dashboard.plans.models import Plan
from dashboard.plans.pages.again_form import PlanAgainForm
from dashboard.plans.pages.forms import NewPlanForm, revision_of
from dashboard.plans.pages.requests import number


@require_http_methods(["GET", "HEAD", "POST"])
def new_plan(request: HttpRequest) -> HttpResponse:
    """With htmx the form stays while the plan is made, so a failure costs no file and no typing."""
    user, plan = signed_in(request), None
    require_role(user, Role.PLANNER)
    initial = {}
    if revised_id := number(request, "supersedes"):
        revised = services.get_plan(user, revised_id)
        if request.method != "POST" and (newer := revised.newer_revision()):
            return _go_to_newer(request, revised, newer)
        initial = revision_of(revised)
    if request.method == "POST":
        services.may_upload(user)
    form = NewPlanForm(user, posted(request), initial=initial)
    if form.is_valid():
        with shown_on(form), form.asking_for_root():
            plan = services.submit(user, form.plan_request(request))
    if plan and not is_fragment(request):
        return redirect(plan)
    template = "plans/form.html" if is_fragment(request) else "plans/new.html"
    context = {"form": form, "plan": plan, "under_form": True}
    return render(request, template, context, status=422 if form.errors else 200)


@require_safe
def progress(request: HttpRequest, plan_id: int) -> HttpResponse:
    plan = services.get_plan(signed_in(request), plan_id)
    if is_fragment(request) and not plan.is_finished:
        # Only the bar, so that polling does not take the focus from the Cancel button.
        return render(request, "plans/progress.html", _status_context(request, plan))
    response = _status(request, plan)
    response["HX-Retarget"] = "#status"
    return response


@require_POST
def cancel(request: HttpRequest, plan_id: int) -> HttpResponse:
    user = signed_in(request)
    plan = services.get_plan(user, plan_id)
    with suppress(ConflictError):  # It finished first, and its result says so.
        services.cancel(user, plan)
    return _status(request, services.get_plan(user, plan_id))


@require_http_methods(["GET", "HEAD", "POST"])
def again(request: HttpRequest, plan_id: int) -> HttpResponse:
    """Plan the stored files again. An option that is not posted stays as it was."""
    user = signed_in(request)
    plan = services.get_plan(user, plan_id)
    services.require_author(user, plan)
    services.require_not_erased(plan)
    if newer := plan.newer_revision():
        return _go_to_newer(request, plan, newer)
    form = PlanAgainForm(plan, posted(request))
    if form.is_valid():
        services.may_upload(user)
        with shown_on(form):
            return _status(request, services.plan_again(user, plan, **form.changes()))
    context = {"plan": plan, "form": form}
    return render(request, "plans/again.html", context, status=422 if form.errors else 200)


def _go_to_newer(request: HttpRequest, plan: Plan, newer: Plan) -> HttpResponse:
    """Answer a link or a button on a page that was opened before the plan was revised."""
    messages.info(request, f"Plan {plan.pk} has already been revised. This is its latest revision.")
    return redirect(newer)


def _status(request: HttpRequest, plan: Plan) -> HttpResponse:
    """How the plan is doing, under the form that made it. From anywhere else, its own page."""
    if not is_fragment(request):
        return redirect(plan)
    if plan.status == Status.DONE or "under_form" not in request.GET:
        return HttpResponseClientRedirect(plan.get_absolute_url())
    return render(request, "plans/status.html", _status_context(request, plan))


def _status_context(request: HttpRequest, plan: Plan) -> dict[str, object]:
    return {"plan": plan, "under_form": "under_form" in request.GET}
