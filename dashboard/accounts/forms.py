from typing import Any

from django import forms

from dashboard.accounts.models import Group, Role, rank
from dashboard.core.forms import EditForm, SentOnceForm

ROLE_HELP = (
    "A viewer reads. A planner also submits, comments and applies. An approver also reviews. "
    "An admin also manages users, targets, repositories and webhooks."
)


def _group_choices() -> list[tuple[str, str]]:
    return [(group.name, group.name) for group in Group.objects.all()]


class GroupsField(forms.MultipleChoiceField):
    """Group names, as check boxes."""

    def __init__(self, **options: Any) -> None:
        widget = forms.CheckboxSelectMultiple
        super().__init__(choices=_group_choices, widget=widget, required=False, **options)


class _NamesField(forms.CharField):
    """A list of names, typed with commas between them."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [name for part in super().clean(value).split(",") if (name := part.strip())]


class NewUserForm(forms.Form):
    username = forms.CharField(max_length=150)
    role = forms.ChoiceField(choices=Role.choices, help_text=ROLE_HELP)


class UserForm(EditForm):
    role = forms.ChoiceField(choices=Role.choices, help_text=ROLE_HELP)
    groups = GroupsField(help_text="Groups decide which targets a user sees and may approve.")
    forge_names = _NamesField(
        required=False,
        help_text="Their logins on GitHub, GitLab or Gitea and the e-mail addresses in their "
        "commits, with commas between. They cannot approve a pull request made under one of these.",
    )
    is_active = forms.BooleanField(
        label="Active",
        required=False,
        help_text="Deactivating ends the user's sessions, sign-in links and API tokens for good. "
        "Their approvals do not count while they are inactive.",
    )


class GroupForm(forms.Form):
    name = forms.CharField(label="Group name", max_length=150)


class TokenForm(SentOnceForm):
    name = forms.CharField(label="What it is for", max_length=100)
    role = forms.TypedChoiceField(coerce=Role)
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[*((days, f"In {days} days") for days in (7, 30, 90, 365)), ("", "Never")],
        initial=90,
        coerce=int,
        empty_value=None,
        required=False,
    )

    def __init__(self, data: Any, highest: str) -> None:
        super().__init__(data, initial={"role": min(highest, Role.PLANNER, key=rank)})
        self.fields["role"].choices = Role.choices[: rank(highest) + 1]  # type: ignore[attr-defined]
