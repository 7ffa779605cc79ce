"""Serves a target's page and the history of its objects, to everyone who may see the target."""

from datetime import UTC, datetime, timedelta
from typing import Any, Final

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from dashboard.accounts.access import signed_in
from dashboard.activity import history
from dashboard.activity.timeline import timeline
from dashboard.core.errors import ConflictError, InvalidError
from dashboard.core.htmx import is_fragment
from dashboard.core.paging import paginate
from dashboard.drift.models import Drift, DriftCheck
from dashboard.drift.scheduling import request_check
from dashboard.drift.sources import why_no_source
from dashboard.reviews.listing import waiting_on_target
from dashboard.targets.models import Target
from dashboard.targets.rules import saved_rules
from dashboard.targets.visibility import get_target

_PAGE_SIZE: Final = 20
_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND: Final = timedelta(microseconds=1)


@require_safe
def target_page(request: HttpRequest, name: str) -> HttpResponse:
    target = get_target(signed_in(request), name)
    waiting = waiting_on_target(target, request.GET.get("waiting"), _PAGE_SIZE)
    happenings, earlier = timeline(target, _time(request.GET.get("before")), _PAGE_SIZE)
    context = {
        "plans": waiting.items,
        "more_waiting": waiting.cursor,
        "happenings": happenings,
        "earlier": earlier and (earlier - _EPOCH) // _MICROSECOND,
        "mappings": target.mappings.select_related("repository"),
        "rules": saved_rules(target.rules),
        "approver_groups": list(target.approver_groups.all()),
    }
    return render(request, "activity/target.html", context | _drift_context(request, target))


@require_safe
def drift_section(request: HttpRequest, name: str) -> HttpResponse:
    target = get_target(signed_in(request), name)
    if not is_fragment(request):
        return redirect(f"{target.get_absolute_url()}#drift")
    return render(request, "drift/section.html", _drift_context(request, target))


@require_POST
def check_drift(request: HttpRequest, name: str) -> HttpResponse:
    user = signed_in(request)
    try:
        request_check(user, name)
    except ConflictError as error:
        messages.error(request, error.message)
    return redirect(get_target(user, name))


@require_safe
def object_history(request: HttpRequest, name: str) -> HttpResponse:
    """Show the object at `?address=`, or else the objects that match `?q=`."""
    target = get_target(signed_in(request), name)
    address, text = request.GET.get("address", ""), request.GET.get("q", "")
    context: dict[str, Any] = {"target": target, "address": address, "q": text}
    if address:
        page, entries = history.object_history(
            target, address, request.GET.get("cursor"), _PAGE_SIZE
        )
        context |= {"entries": entries, "older": page.next_path(request)}
    else:
        found = history.find_addresses(target, text)
        context |= {"found": found, "is_cut": len(found) == history.MOST_FOUND}
        context["searched"] = history.SEARCHED_PLANS
    return render(request, "activity/history.html", context)


def _drift_context(request: HttpRequest, target: Target) -> dict[str, Any]:
    # Read first: the page stops polling at a finished check, so the drift must be no older.
    check = DriftCheck.objects.filter(target=target).first()
    drift = Drift.objects.filter(target=target).select_related("target").first()
    drift = drift if drift and drift.is_current else None
    cursor = request.GET.get("drifted")
    return {
        "target": target,
        "drift": drift,
        "drifted": drift and paginate(drift.drifted_objects.all(), "pk", cursor, _PAGE_SIZE),
        "check": check,
        "why_no_check": why_no_source(target),
    }


def _time(microseconds: str | None) -> datetime | None:
    if not microseconds:
        return None
    if not (microseconds.isascii() and microseconds.isdecimal() and len(microseconds) < 18):
        raise InvalidError("The time in this address is not one that this server gave out.")
    return _EPOCH + int(microseconds) * _MICROSECOND


app_name = "activity"
urlpatterns = [
    path("targets/<str:name>", target_page, name="target"),
    # For a target named `new`, whose usual address is the form that adds a target.
    path("targets/<str:name>/", target_page),
    path("targets/<str:name>/drift", drift_section, name="drift"),
    path("targets/<str:name>/drift/check", check_drift, name="check_drift"),
    path("targets/<str:name>/history", object_history, name="history"),
]
