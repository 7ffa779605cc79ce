from typing import Any, Final

from django import forms
from django.http import QueryDict

from dashboard.accounts.models import User
from dashboard.core.errors import ConflictError
from dashboard.core.forms import EditForm, SentOnceForm
from dashboard.repositories.branch_requests import choices_for
from dashboard.repositories.models import ForgeKind, Repository

_MOST_SUGGESTIONS: Final = 100
_CODE: Final = {"class": "mono", "spellcheck": "false", "autocomplete": "off"}


def _token_field(help_text: str, required: bool = True) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(widget=widget, help_text=help_text, required=required)


class _AddressInput(forms.TextInput):
    def format_value(self, value: Any) -> str | None:
        """Never send back an address that was pasted with a token in it."""
        return None if "@" in str(value) else super().format_value(value)


class ConnectForm(forms.Form):
    url = forms.CharField(
        label="Web address",
        widget=_AddressInput({**_CODE, "placeholder": "https://github.com/team/deploy"}),
    )
    forge = forms.ChoiceField(choices=ForgeKind.choices)
    token = _token_field(
        "It must read code, comment on pull requests and set commit statuses. "
        "Stored encrypted and never shown again."
    )
    name = forms.CharField(max_length=63, required=False, help_text="Default: as on the forge.")


class SettingsForm(EditForm):
    url = forms.CharField(label="Web address", widget=_AddressInput(_CODE))
    token = _token_field("Leave it empty to keep the stored one.", required=False)
    branch = forms.CharField(
        label="Main branch",
        required=False,
        widget=forms.TextInput(_CODE),
        help_text="Only pull requests into it are planned.",
    )
    allow_forks = forms.BooleanField(
        label="Plan pull requests from forks",
        required=False,
        help_text="Anybody who can open one can then have files built here, and read in the "
        "comment how they differ from your clusters.",
    )

    def changes(self) -> dict[str, Any]:
        given = self.cleaned_data
        token = {"token": given["token"]} if given["token"] else {}
        return self.edits({name: given[name] for name in self.stored}) | token


class RootsForm(forms.Form):
    """Has a row for each mapping, each root that was found, and one more."""

    opened_with = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, repository: Repository) -> None:
        self._stored = [[row.target.name, row.root] for row in repository.mappings.all()]
        super().__init__(data, initial={"opened_with": self._stored}, auto_id="roots_%s")
        mapped = {root for _, root in self._stored}
        found = [root for root in repository.found_roots if root not in mapped]
        self.more = max(len(found) - _MOST_SUGGESTIONS, 0)
        self.rows = [*self._stored, *(["", root] for root in found[:_MOST_SUGGESTIONS]), ["", ""]]
        if data is not None:
            pairs = zip(data.getlist("target"), data.getlist("root"), strict=False)
            self.rows = [[target.strip(), root.strip()] for target, root in pairs]

    def roots(self) -> list[tuple[str, str]]:
        if (self.cleaned_data["opened_with"] or []) != self._stored:
            raise ConflictError("Somebody else has changed the roots. Reload the page to see them.")
        return [(target, root) for target, root in self.rows if target]


class BranchForm(SentOnceForm):
    place = forms.ChoiceField(label="Repository and target")
    ref = forms.CharField(
        label="Branch, tag or commit",
        max_length=255,
        widget=forms.TextInput(_CODE),
        help_text="It is compared with the commit at which it left the main branch. A commit of "
        "the main branch is compared with the one before it.",
    )
    title = forms.CharField(max_length=200, required=False)

    def __init__(self, data: QueryDict | None, user: User, initial: dict[str, str]) -> None:
        super().__init__(data, initial=initial)
        pairs = ((row.repository, row.target) for row in choices_for(user))
        self.places = {f"{one}/{target}": f"{one}, for {target}" for one, target in pairs}
        self.fields["place"].choices = self.places  # type: ignore[attr-defined]
