"""The form for a new plan."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import HttpRequest

from dashboard.accounts.models import User
from dashboard.core.errors import InvalidError, ServiceError
from dashboard.core.uploads import Files, uploaded_files
from dashboard.plans.models import Plan, Upload
from dashboard.plans.requests import (
    BASELINE_SIDES,
    SIDES,
    TERRAFORM,
    VALUES,
    Options,
    PlanRequest,
    split_commas,
    values_upload,
)
from dashboard.plans.services import visible_plans
from dashboard.targets.models import Source
from dashboard.targets.visibility import visible_targets
from dashboard.workspaces.access import why_not_allowed
from diffs.load.helm.names import DEFAULT_RELEASE

_TARGET_BASELINES = {
    Source.NONE: "",
    Source.KUBECONFIG: " (live cluster)",
    Source.IN_CLUSTER: " (live cluster)",
    Source.SNAPSHOT: " (stored snapshot)",
}


def _pasted(what: str, placeholder: str = "apiVersion: …") -> forms.CharField:
    attributes = {
        "class": "mono",
        "rows": 6,
        "spellcheck": "false",
        "autocomplete": "off",
        "placeholder": placeholder,
    }
    return forms.CharField(
        label=f"Or paste {what}", required=False, strip=False, widget=forms.Textarea(attributes)
    )


def _set_items(label: str) -> forms.CharField:
    field = _pasted("", "image.tag=1.5")
    field.label, field.widget.attrs["rows"] = label, 2
    field.help_text = "One --set item on each line. They beat the files."
    return field


class NewPlanForm(forms.Form):
    desired_text = _pasted("the new version")
    base_text = _pasted("the old version")
    current_text = _pasted("the snapshot")
    terraform_text = _pasted("main.tf", 'resource "…" "…" {}')
    destroy = forms.BooleanField(
        label="Plan to destroy everything in the workspace",
        required=False,
        help_text="It needs no files, and is approved like any other plan.",
    )
    values_text = _pasted("the new values", "replicaCount: 3")
    base_values_text = _pasted("the old values", "replicaCount: 2")
    set = _set_items("Single new values")
    base_set = _set_items("Single old values")
    drop_values = forms.BooleanField(label="Do not use those values", required=False)
    release = forms.CharField(
        required=False,
        widget=forms.TextInput({"placeholder": DEFAULT_RELEASE}),
        help_text="Most charts put it into the names of their objects.",
    )
    kube_version = forms.CharField(
        label="Kubernetes version", required=False, help_text="Left empty, it is the cluster's."
    )
    api_versions = forms.CharField(
        label="API versions",
        required=False,
        widget=forms.TextInput({"placeholder": "monitoring.coreos.com/v1"}),
        help_text="Those that the cluster serves and a chart asks about, with commas between.",
    )
    compare = forms.ChoiceField(
        label="Compare with",
        required=False,
        initial="base",
        widget=forms.RadioSelect,
        choices=[
            ("base", "The old version"),
            ("current", "A snapshot of the cluster"),
            ("target", "The target's cluster"),
        ],
    )
    title = forms.CharField(
        required=False,
        max_length=200,
        widget=forms.TextInput({"placeholder": "What the change is for"}),
    )
    target = forms.ChoiceField(required=False, help_text="Decides who sees and approves the plan.")
    ticket = forms.CharField(
        required=False, max_length=500, widget=forms.URLInput({"placeholder": "https://"})
    )
    supersedes = forms.IntegerField(required=False, min_value=1, widget=forms.HiddenInput)
    drop_base = forms.BooleanField(label="Do not use that old version", required=False)

    root = forms.CharField(
        label="Roots",
        required=False,
        max_length=1000,
        help_text="Overlays, charts or entry points, with commas between. Left empty, all are.",
    )
    chosen_root = forms.CharField(required=False, max_length=1000)
    namespace = forms.CharField(
        required=False,
        widget=forms.TextInput({"placeholder": Options.namespace}),
        help_text="For objects that name none.",
    )
    strategy = forms.ChoiceField(
        required=False,
        choices=[
            ("auto", "Automatic"),
            ("server-side", "Server-side apply"),
            ("two-way", "Two-way merge"),
        ],
        help_text="A two-way merge sees removed fields only if you add the old version.",
    )
    applier = forms.ChoiceField(
        label="Applied by",
        required=False,
        choices=[
            ("auto", "Automatic"),
            ("kubectl", "kubectl"),
            ("helm", "Helm"),
            ("flux", "Flux"),
            ("argo-cd", "Argo CD"),
        ],
        help_text="The tool decides which objects are kept, skipped or recreated.",
    )
    field_manager = forms.CharField(
        required=False, help_text="Left empty, it is detected from what you compare with."
    )
    force_conflicts = forms.BooleanField(
        label="Take over fields that another manager owns", required=False
    )

    repo_url = forms.CharField(
        label="Repository URL",
        required=False,
        help_text="The URL by which Flux and Argo CD objects name the uploaded repository.",
    )
    no_follow = forms.BooleanField(
        label="Do not follow Flux and Argo CD objects to what they deploy", required=False
    )

    OPTIONS = (
        "root",
        "namespace",
        "strategy",
        "applier",
        "field_manager",
        "force_conflicts",
        "repo_url",
        "no_follow",
    )
    CHART_OPTIONS = ("release", "kube_version", "api_versions")

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.root_choices: list[str] = []
        self.stored_sides = _stored_sides(user, str(self["supersedes"].value()))
        targets = list(visible_targets(user).values_list("name", "source"))
        with_baseline = [name for name, source in targets if source != Source.NONE]
        target, compare = self.fields["target"], self.fields["compare"]
        assert isinstance(target, forms.ChoiceField)
        assert isinstance(compare, forms.ChoiceField)
        labelled = [(name, name + _TARGET_BASELINES[Source(source)]) for name, source in targets]
        target.choices = [("", "None"), *labelled]
        target.widget.attrs["data-with-baseline"] = " ".join(with_baseline)
        if not with_baseline:
            compare.choices = list(compare.widget.choices)[:-1]
        named = () if why_not_allowed(user) else visible_targets(user).only("name", "workspace")
        self.workspace_targets = [each.name for each in named if each.workspace]

    @property
    def has_terraform(self) -> bool:
        given = self["destroy"].value() or self["terraform_text"].value()
        return bool(given or self.errors or self.initial.get("workspace"))

    @property
    def chart_options(self) -> list[forms.BoundField]:
        return [self[name] for name in self.CHART_OPTIONS]

    @property
    def has_chart(self) -> bool:
        typed = (*self.CHART_OPTIONS, "values_text", "base_values_text", "set", "base_set")
        is_stored = VALUES in self.stored_sides
        return is_stored or bool(self.errors) or any(self[name].value() for name in typed)

    @property
    def options(self) -> list[forms.BoundField]:
        return [self[name] for name in self.OPTIONS]

    @property
    def has_options(self) -> bool:
        return any(
            f.errors or f.value() not in (None, "", False, "auto", "default") for f in self.options
        )

    @contextmanager
    def asking_for_root(self) -> Iterator[None]:
        """Ask which root to compare with a cluster, if the upload has several."""
        try:
            yield
        except ServiceError as error:
            if not error.extra.get("roots"):
                raise
            self.root_choices = error.extra["roots"]

    def plan_request(self, request: HttpRequest) -> PlanRequest:
        """Whatever was supplied is used. The choice of baseline only settles what is missing."""
        data = self.cleaned_data
        roots = [data["chosen_root"]] if data["chosen_root"] else split_commas(data["root"])
        desired, base, current = (self._files(request, side) for side in SIDES)
        terraform = self._files(request, TERRAFORM, "main.tf")
        if not (desired or terraform or data["destroy"]):
            raise InvalidError("Add the new version: drop files or paste it.", field="desired_text")
        wanted = {"base": not data["drop_base"], "current": data["compare"] in ("current", "")}
        wanted[VALUES] = not data["drop_values"]
        values, base_values = (
            values_upload(self._files(request, f"{side}values"), data[f"{side}set"].splitlines())
            for side in ("", "base_")
        )
        keep = tuple(side for side in self.stored_sides if wanted[side])
        has_base = base or base_values or ("base" in keep and data["compare"] == "base")
        if data["compare"] == "current" and not (current or "current" in keep):
            raise InvalidError("Add the snapshot: drop it or paste it.", field="current_text")
        return PlanRequest(
            desired,
            base,
            current,
            terraform,
            values,
            base_values,
            title=data["title"],
            ticket=data["ticket"],
            target=data["target"],
            supersedes=data["supersedes"],
            keep=keep,
            live=True if data["compare"] == "target" else False if has_base else None,
            options=Options(
                namespace=data["namespace"] or Options.namespace,
                strategy=data["strategy"] or Options.strategy,
                applier=data["applier"] or Options.applier,
                field_manager=data["field_manager"],
                force_conflicts=data["force_conflicts"],
                roots=roots,
                all_roots=True,
                repo_urls=split_commas(data["repo_url"]),
                no_follow=data["no_follow"],
                destroy=data["destroy"],
                release=data["release"],
                kube_version=data["kube_version"],
                api_versions=split_commas(data["api_versions"]),
            ),
        )

    def _files(self, request: HttpRequest, side: str, pasted: str = "pasted.yaml") -> Files:
        files, text = uploaded_files(request, side), self.cleaned_data[f"{side}_text"]
        return [*files, (pasted, text.encode())] if text.strip() else files


def _stored_sides(user: User, plan_id: str) -> list[str]:
    """Return which of the old version, the snapshot and the values the revised plan has stored."""
    if not re.fullmatch("[0-9]{1,18}", plan_id):
        return []
    uploads = Upload.objects.filter(plan__in=visible_plans(user).filter(pk=int(plan_id)))
    return list(uploads.filter(side__in=(*BASELINE_SIDES, VALUES)).values_list("side", flat=True))


def revision_of(plan: Plan) -> dict[str, Any]:
    """The initial values of a form that revises this plan. Its files are never shown again."""
    options = Options(**plan.options)
    uploaded = "current" if plan.uploads.filter(side="current").exists() else "base"
    return {
        "supersedes": plan.pk,
        "title": plan.title,
        "ticket": plan.ticket,
        "target": plan.target.name if plan.target else "",
        "compare": "target" if plan.uses_target_baseline else uploaded,
        "root": ", ".join(options.roots),
        "repo_url": ", ".join(options.repo_urls),
        "no_follow": options.no_follow,
        "namespace": options.namespace,
        "strategy": options.strategy,
        "applier": options.applier,
        "field_manager": options.field_manager,
        "force_conflicts": options.force_conflicts,
        "workspace": plan.workspace,
        "destroy": options.destroy,
        "release": options.release,
        "kube_version": options.kube_version,
        "api_versions": ", ".join(options.api_versions),
    }
