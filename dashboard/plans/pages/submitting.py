"""The list of plans, and a plan's life until it has a result."""

from contextlib import suppress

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
from dashboard.core.paging import paginate
from dashboard.plans import services
from dashboard.plans.models import Plan
from dashboard.plans.pages.forms import NewPlanForm, revision_of
from dashboard.plans.pages.requests import number
from dashboard.plans.search import plans_matching

_PLANS_PER_PAGE = 30


@require_safe
def plan_list(request: HttpRequest) -> HttpResponse:
    user, text, mine = signed_in(request), request.GET.get("q", ""), "mine" in request.GET
    plans = services.visible_plans(user).filter(plans_matching(text))
    if mine:
        plans = plans.filter(author=user)
    page = paginate(plans, "-pk", request.GET.get("cursor"), _PLANS_PER_PAGE)
    context = {
        "plans": page.items,
        "older": page.next_path(request),
        "q": text,
        "mine": mine,
        "busy": any(not plan.is_finished for plan in page.items),
    }
    return render(
        request, "plans/results.html" if is_fragment(request) else "plans/list.html", context
    )


@require_http_methods(["GET", "HEAD", "POST"])
def new_plan(request: HttpRequest) -> HttpResponse:
    """With htmx the form stays while the plan is made, so a failure costs no file and no typing."""
    user, plan = signed_in(request), None
    require_role(user, Role.PLANNER)
    revised = number(request, "supersedes")
    initial = revision_of(services.get_plan(user, revised)) if revised else {}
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


@require_POST
def again(request: HttpRequest, plan_id: int) -> HttpResponse:
    user = signed_in(request)
    plan = services.get_plan(user, plan_id)
    services.may_upload(user)
    chosen = {"roots": [root]} if (root := request.POST.get("root")) else {}
    return _status(request, services.plan_again(user, plan, None, **chosen))


def _status(request: HttpRequest, plan: Plan) -> HttpResponse:
    """How the plan is doing, under the form that made it. From anywhere else, its own page."""
    if not is_fragment(request):
        return redirect(plan)
    if plan.status == Status.DONE or "under_form" not in request.GET:
        return HttpResponseClientRedirect(plan.get_absolute_url())
    return render(request, "plans/status.html", _status_context(request, plan))


def _status_context(request: HttpRequest, plan: Plan) -> dict[str, object]:
    return {"plan": plan, "under_form": "under_form" in request.GET}
