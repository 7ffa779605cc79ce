from typing import Any

from django import forms
from django.http import HttpRequest

from dashboard.accounts.forms import GroupsField
from dashboard.core.errors import InvalidError
from dashboard.core.forms import EditForm, posted
from dashboard.core.uploads import uploaded_files
from dashboard.targets.models import (
    DEFAULT_APPROVAL_HOURS,
    DEFAULT_APPROVALS,
    WORKSPACE_PARTS,
    Source,
    Target,
)
from dashboard.targets.services import settings_of

_CODE = {"class": "mono", "rows": 5, "spellcheck": "false", "autocomplete": "off"}
_EXAMPLE_RULES = """\
- name: databases
  when: change.kind == "StatefulSet"
  action: require
  group: dba
- name: image-bumps
  when: change.only_images
  action: waive
  below: high"""
# The sources that store something. Each has a form field of the same name.
_STORING = (Source.KUBECONFIG.value, Source.SNAPSHOT.value)
_LIVE = (Source.KUBECONFIG.value, Source.IN_CLUSTER.value)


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


class TargetForm(EditForm):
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
    needs_forge_names = forms.BooleanField(
        label="Approvers of a pull request must have a forge name",
        required=False,
        help_text="Without one, an author whose user name differs on the forge is not recognised.",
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
    rules = forms.CharField(
        label="The team's rules, in YAML",
        required=False,
        widget=forms.Textarea({**_CODE, "rows": 9, "placeholder": _EXAMPLE_RULES}),
        help_text="Each has a name, a condition in CEL on change or plan, and an action: warn, "
        "deny, require or waive. Saving them also applies them to the plans that are open.",
    )
    functions = forms.CharField(
        label="Running functions, one on each line",
        required=False,
        widget=forms.Textarea(
            {**_CODE, "rows": 3, "placeholder": "function-cue=function-cue.crossplane-system:9443"}
        ),
        help_text="Plans call these over gRPC, with the input in an author's Composition and the "
        "composite's connection details. KCL, Go templates and patches need no entry.",
    )
    drift_minutes = forms.IntegerField(
        label="Check for drift every (minutes)",
        required=False,
        min_value=0,
        initial=0,
        help_text="With 0, drift is checked only on request, on the target's page.",
    )
    erase = forms.BooleanField(required=False)
    # Names the kubeconfig or snapshot that came with the last attempt, which failed.
    expected = forms.CharField(required=False)

    def __init__(self, request: HttpRequest, target: Target | None = None) -> None:
        super().__init__(posted(request), initial=settings_of(target) if target else {})
        self._request, self._target = request, target or Target()
        if self._target.source == Source.KUBECONFIG:
            hint = "Leave empty to keep the stored one."
            self.fields["kubeconfig"].widget.attrs["placeholder"] = hint
        lost = " and ".join(dict.fromkeys(x for s in Source.values for x in self._erased_by(s)))
        self.fields["erase"].label = f"Erase {lost}"

    def changes(self) -> dict[str, Any]:
        """Returns what the user asked to change, for the services that create and update."""
        values = dict(self.cleaned_data)
        values["snapshot"] = next(iter(uploaded_files(self._request, "snapshot")), None)
        del values["opened_with"]
        may_erase, expected, source = values.pop("erase"), values.pop("expected"), values["source"]
        # The page hides the inputs of the sources that are not chosen, but still sends them.
        for name in _STORING:
            if name != source or not values[name]:
                del values[name]
        values["drift_minutes"] = values["drift_minutes"] or 0
        if source not in _LIVE:
            del values["workspace"], values["drift_minutes"]
        if expected == source and source not in values:
            message = f"The {source} that you gave was not saved. Give it again"
            if self._target.source == source:
                message += ", or save once more to keep the stored one"
            raise InvalidError(f"{message}.", field=source)
        edits = self.edits(values, insisted=["source"] if source in values else [])
        lost = self._erased_by(edits.get("source", self._target.source))
        if lost and not may_erase:
            message = f"This choice erases {' and '.join(lost)}. Tick the box to go on."
            raise InvalidError(message, field="erase")
        return edits

    def _erased_by(self, source: str) -> list[str]:
        now, lost = self._target.source, []
        if now in _STORING and source != now:
            lost.append(f"the stored {now}")
        if self._target.workspace and source not in _LIVE:
            lost.append("the link to the Terraform workspace")
        return lost

    @property
    def erasing_sources(self) -> list[str]:
        return [source for source in Source.values if self._erased_by(source)]

    @property
    def unsaved(self) -> str:
        """Names the kubeconfig or snapshot that was sent, since no page can show it again."""
        source = self.data.get("source", "")
        was_sent = source in _STORING and (self.data.get(source) or source in self._request.FILES)
        return str(source) if was_sent else ""

    @property
    def workspace_inputs(self) -> list[tuple[str, str]]:
        value = self["workspace"].value()
        values = value if isinstance(value, list) else _WorkspaceInputs().decompress(value)
        return list(zip(WORKSPACE_PARTS, values, strict=True))


class NewTargetForm(TargetForm):
    name = forms.CharField(max_length=63, help_text="Pipelines refer to it. It cannot be changed.")
