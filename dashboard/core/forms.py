"""Joins forms to services, and guards against forms that are stale or sent twice."""

import json
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.forms import BaseForm
from django.http import HttpRequest, QueryDict

from dashboard.core import rates
from dashboard.core.errors import (
    ConflictError,
    InvalidError,
    RateLimitedError,
    TooLargeError,
    as_service_error,
)

_DAY_SECONDS = 24 * 3600


def posted(request: HttpRequest) -> QueryDict | None:
    """A form's data: None leaves it unbound."""
    return request.POST if request.method == "POST" else None


@contextmanager
def shown_on(form: BaseForm) -> Iterator[None]:
    """Turns a service's objection to the input into an error on the form."""
    try:
        yield
    except Exception as error:
        refusal = as_service_error(error)
        if not isinstance(refusal, InvalidError | ConflictError | TooLargeError):
            raise
        field = refusal.extra.get("field")
        form.add_error(field if field in form.fields else None, refusal.message)


class _FreshKey(forms.HiddenInput):
    def format_value(self, value: object) -> str:
        return secrets.token_urlsafe(12)


class SentOnceForm(forms.Form):
    """Refuses a second copy of one submission. For forms that create what has no unique name."""

    submission = forms.CharField(required=False, widget=_FreshKey)

    def clean(self) -> None:
        key = self.cleaned_data.pop("submission", "")
        try:
            if key and not self.errors:
                rates.count("submissions", key, limit=1, seconds=_DAY_SECONDS)
        except RateLimitedError:
            raise forms.ValidationError(
                "This form was sent before, so nothing was added now. "
                "Look at the list, and send it again if you want another."
            ) from None


class EditForm(forms.Form):
    """Saves only what its user edited, so that a form opened earlier undoes no newer change.

    `initial` holds the values that are stored now. A hidden field holds those that were stored
    when the form was opened.
    """

    opened_with = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, initial: dict[str, Any]) -> None:
        self.stored = {name: initial[name] for name in self.base_fields if name in initial}
        initial = {**initial, "opened_with": self.stored}
        super().__init__(None if data is None else data.copy(), initial=initial)

    def edits(self, values: dict[str, Any], insisted: Collection[str] = ()) -> dict[str, Any]:
        """Returns `values` without the fields that the user left alone, other than `insisted`.

        If somebody else changed one of the others meanwhile, this marks the field and raises
        ConflictError. Sending the form again then overwrites that change.
        """
        given = self.cleaned_data["opened_with"]
        seen = self.stored | (given if isinstance(given, dict) else {})
        edits = {
            name: value
            for name, value in values.items()
            if name not in self.stored or name in insisted or _differ(value, seen[name])
        }
        clashes = {
            name: now
            for name, now in self.stored.items()
            if name in edits and _differ(now, seen[name]) and _differ(now, edits[name])
        }
        for name, now in clashes.items():
            self.add_error(name, f"Since you opened this page, it was set to: {_in_words(now)}")
        if clashes:
            self.data["opened_with"] = json.dumps(seen | clashes)  # type: ignore[index]
            raise ConflictError(
                "Somebody else changed a setting that you edited. Save again to overwrite their "
                "change, or reload the page to keep it."
            )
        return edits


def _differ(one: Any, other: Any) -> bool:
    """Ignores what a trip through a form changes: line ends, outer spaces and list order."""
    if isinstance(one, str) and isinstance(other, str):
        return one.strip().splitlines() != other.strip().splitlines()
    if isinstance(one, list) and isinstance(other, list):
        return sorted(map(str, one)) != sorted(map(str, other))
    return bool(one != other)


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict | list):
        value = ", ".join(value.values() if isinstance(value, dict) else value)
    return str(value) or "nothing"
