from django import forms

from dashboard.accounts.forms import GroupsField
from dashboard.targets.models import (
    DEFAULT_APPROVAL_HOURS,
    DEFAULT_APPROVALS,
    WORKSPACE_PARTS,
    Source,
)

_CODE = {"class": "mono", "rows": 5, "spellcheck": "false"}


class _WriteOnlyTextarea(forms.Textarea):
    def format_value(self, value: object) -> None:
        """Credentials never go back to the browser, even beside an error."""


class _WorkspaceInputs(forms.MultiWidget):
    def __init__(self) -> None:
        super().__init__({part: forms.TextInput({"class": "mono"}) for part in WORKSPACE_PARTS})

    def decompress(self, value: dict[str, str] | None) -> list[str]:
        return [(value or {}).get(part, "") for part in WORKSPACE_PARTS]


class _WorkspaceField(forms.MultiValueField):
    widget = _WorkspaceInputs

    def __init__(self) -> None:
        super().__init__([forms.CharField() for _ in WORKSPACE_PARTS], required=False)

    def compress(self, data_list: list[str]) -> dict[str, str]:
        return dict(zip(WORKSPACE_PARTS, data_list, strict=True)) if data_list else {}


class TargetForm(forms.Form):
    description = forms.CharField(max_length=200, required=False)
    visible_to = GroupsField(
        help_text="Only these groups and admins see its plans. With none ticked, everyone does."
    )
    source = forms.ChoiceField(
        label="Compare plans with",
        choices=Source.choices,
        initial=Source.NONE,
        widget=forms.RadioSelect,
    )
    kubeconfig = forms.CharField(
        required=False,
        widget=_WriteOnlyTextarea(_CODE),
        help_text="Stored encrypted and never shown again. It needs an inline token or "
        "certificate: exec, auth-provider and file paths are refused.",
    )
    snapshot = forms.FileField(
        required=False, help_text="The output of topoplan snapshot. Stored encrypted."
    )
    plan_only = forms.BooleanField(label="Plan only: never write to this cluster", required=False)
    workspace = _WorkspaceField()
    required_approvals = forms.IntegerField(
        label="For every plan", min_value=0, initial=DEFAULT_APPROVALS
    )
    approvals_for_deletions = forms.IntegerField(label="If it deletes", min_value=0, initial=0)
    approvals_for_rollouts = forms.IntegerField(
        label="If it replaces machines", min_value=0, initial=0
    )
    approval_hours = forms.IntegerField(
        label="Valid for (hours)", min_value=1, initial=DEFAULT_APPROVAL_HOURS
    )
    approver_groups = GroupsField(
        label="Approvers must belong to", help_text="With none ticked, any approver who can see it."
    )
    waive_no_changes = forms.BooleanField(
        label="A plan with no changes needs no approval",
        required=False,
        help_text="Only when it was compared with this target's own cluster or snapshot.",
    )
    ignore_rules = forms.CharField(
        label="Rules, in YAML",
        required=False,
        widget=forms.Textarea(
            {**_CODE, "placeholder": "- kind: Deployment\n  path: spec.replicas"}
        ),
        help_text="Folds away changes by kind, path and manager. They are still counted, can be "
        "revealed and are part of what is approved.",
    )

    @property
    def workspace_inputs(self) -> list[tuple[str, str]]:
        value = self["workspace"].value()
        values = value if isinstance(value, list) else _WorkspaceInputs().decompress(value)
        return list(zip(WORKSPACE_PARTS, values, strict=True))


class NewTargetForm(TargetForm):
    name = forms.CharField(max_length=63, help_text="Pipelines refer to it. It cannot be changed.")
