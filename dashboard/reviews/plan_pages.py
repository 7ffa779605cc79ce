"""Serves the list of plans and a plan's export. Both show its state, which needs its review."""

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import include, path
from django.views.decorators.http import require_safe
from django_htmx.http import retarget

from dashboard.accounts.access import signed_in
from dashboard.core.errors import InvalidError
from dashboard.core.htmx import is_fragment
from dashboard.plans.models import ApplyState
from dashboard.plans.search import plans_matching
from dashboard.plans.services import get_plan, visible_plans
from dashboard.reviews import exports
from dashboard.reviews.listing import filter_plans
from dashboard.reviews.states import State
from diffs.model.review import LEVELS

_PLANS_PER_PAGE = 30


class FilterForm(forms.Form):
    state = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Any state"),
            *((state.value, state.label) for state in State if state != State.DRIFT_CHECK),
        ],
        widget=forms.Select({"aria-label": "State"}),
    )
    risk = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Any risk"),
            *((r, f"{r.title()} risk") for r in LEVELS),
            ("none", "No risk"),
        ],
        widget=forms.Select({"aria-label": "Worst risk"}),
    )


@require_safe
def plan_list(request: HttpRequest) -> HttpResponse:
    user, text, mine = signed_in(request), request.GET.get("q", ""), "mine" in request.GET
    form = FilterForm(request.GET)
    if not form.is_valid():
        raise InvalidError(f"The {min(form.errors)} in this address is not one that plans have.")
    state, risk = form.cleaned_data["state"], form.cleaned_data["risk"]
    plans = visible_plans(user).filter(plans_matching(text))
    page = filter_plans(
        plans.filter(author=user) if mine else plans,
        [State(state)] if state else [],
        [risk] if risk else [],
        request.GET.get("cursor"),
        _PLANS_PER_PAGE,
    )
    context = {
        "plans": page.items,
        "older": page.next_path(request),
        "q": text,
        "mine": mine,
        "filters": form,
        "is_filtered": bool(state or risk),
        "busy": any(not p.is_finished or p.apply_state == ApplyState.APPLYING for p in page.items),
    }
    if not is_fragment(request):
        return render(request, "plans/list.html", context)
    response = render(request, "plans/results.html", context)
    # The list's polling may have replaced the element that a search was aimed at. A poll keeps
    # its own element, so that a late poll cannot undo a search.
    is_poll = request.headers.get("HX-Trigger") == "plans"
    return response if is_poll else retarget(response, "#plans")


@require_safe
def export(request: HttpRequest, plan_id: int) -> HttpResponseBase:
    plan = get_plan(signed_in(request), plan_id)
    return exports.download(plan, request.GET.get("format", "json"))


app_name = "plans"
urlpatterns = [
    path("", plan_list, name="list"),
    path("plans/<int:plan_id>/export", export, name="export"),
    path("", include("dashboard.plans.pages.urls")),
]
