"""The audit log's page and downloads."""

from typing import Literal

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from dashboard.accounts.access import signed_in
from dashboard.audit.models import Entry
from dashboard.core.errors import InvalidError
from dashboard.core.paging import paginate
from dashboard.reviews import trail
from dashboard.reviews.models import Comment
from diffs.model.values import dig

_PAGE_SIZE = 50
_ACTIONS = [
    ("", "Anything"),
    ("plan.", "Plans"),
    ("review.", "Reviews"),
    ("comment.", "Comments"),
    ("apply.", "Applies"),
    ("target.", "Targets"),
    ("drift.", "Drift"),
    ("repository.", "Repositories"),
    ("user.", "Users"),
    ("group.", "Groups"),
    ("token.", "Tokens"),
    ("login-link.", "Sign-in links"),
    ("session.", "Sign-ins"),
    ("webhook.", "Webhooks"),
    ("digest-key.", "The digest key"),
]


class FilterForm(forms.Form):
    actor = forms.CharField(label="Who", required=False)
    action = forms.CharField(label="What", required=False, widget=forms.Select(choices=_ACTIONS))
    target = forms.CharField(required=False)
    plan = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Its number"}))
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))


@require_safe
def log(request: HttpRequest) -> HttpResponse:
    form = FilterForm(request.GET)
    entries: QuerySet[Entry] = Entry.objects.none()
    if form.is_valid():
        entries = trail.find_entries(signed_in(request), **form.cleaned_data)
    page = paginate(entries, "-seq", request.GET.get("cursor"), _PAGE_SIZE)
    _show_comments(page.items)
    context = {"form": form, "entries": page.items, "older": page.next_path(request)}
    return render(request, "audit/log.html", context)


def _show_comments(entries: list[Entry]) -> None:
    """Show each comment that still exists. Its entry has only its id, so that it can be erased."""
    added = {
        (dig(entry.facts, "comment"), entry.plan): entry
        for entry in entries
        if entry.action == "comment.added" and isinstance(dig(entry.facts, "comment"), int)
    }
    for comment in Comment.objects.filter(pk__in=[pk for pk, _ in added]):
        if entry := added.get((comment.pk, str(comment.plan_id))):
            entry.reason = comment.text


@require_safe
def download(request: HttpRequest, form: Literal["jsonl", "csv"]) -> HttpResponseBase:
    filters = FilterForm(request.GET)
    if not filters.is_valid():
        raise InvalidError("Write dates as YYYY-MM-DD.")
    return trail.download(trail.find_entries(signed_in(request), **filters.cleaned_data), form)


app_name = "audit"
urlpatterns = [
    path("audit", log, name="log"),
    path("audit/log.jsonl", download, {"form": "jsonl"}, name="jsonl"),
    path("audit/log.csv", download, {"form": "csv"}, name="csv"),
]
