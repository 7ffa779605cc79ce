"""Serves the page on which an admin confirms that a plan is to be erased."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods

from dashboard.accounts.access import require_role, signed_in
from dashboard.accounts.models import Role
from dashboard.core.forms import posted, shown_on
from dashboard.erasure import services
from dashboard.plans.services import get_plan


class EraseForm(forms.Form):
    reason = forms.CharField(
        max_length=services.LONGEST_REASON,
        help_text="It is shown on the plan and stays in the audit log. Do not quote the secret.",
    )
    confirmed = forms.BooleanField(label="I understand that this cannot be undone")


@require_http_methods(["GET", "HEAD", "POST"])
def erase(request: HttpRequest, plan_id: int) -> HttpResponse:
    user = signed_in(request)
    plan = get_plan(user, plan_id)
    require_role(user, Role.ADMIN)
    form = EraseForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            services.erase(user, plan, form.cleaned_data["reason"])
    if plan.erased_at:
        return redirect(plan)
    context = {"plan": plan, "form": form, "others": services.plans_that_may_share_content(plan)}
    return render(request, "erasure/confirm.html", context, status=422 if form.errors else 200)


app_name = "erasure"
urlpatterns = [path("plans/<int:plan_id>/erase", erase, name="erase")]
