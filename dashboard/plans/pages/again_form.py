"""Asks for the options with which to plan a plan's stored files again."""

from copy import deepcopy
from dataclasses import asdict
from typing import Any

from django import forms
from django.http import QueryDict

from dashboard.plans.models import Plan
from dashboard.plans.pages.forms import NewPlanForm
from dashboard.plans.requests import Options, split_commas
from dashboard.targets.models import Source


class PlanAgainForm(forms.Form):
    """Has the option fields of the New plan form, filled in from the plan."""

    def __init__(self, plan: Plan, data: QueryDict | None) -> None:
        stored = asdict(Options(**plan.options))
        roots = stored["roots"]
        initial = {name: stored[name] for name in NewPlanForm.OPTIONS if name in stored}
        initial |= {name: stored[name] for name in ("release", "kube_version")}
        if len(roots) < 2:
            initial = {"root": "".join(roots), **initial}
        super().__init__(None if data is None else initial | data.dict(), initial=initial)
        self.fields = {name: deepcopy(NewPlanForm.base_fields[name]) for name in initial}
        if plan.target and plan.target.source != Source.NONE and not plan.uses_target_baseline:
            baseline = "cluster" if plan.target.is_live else "stored snapshot"
            label = f"Compare with the {baseline} of {plan.target}"
            self.fields["live"] = forms.BooleanField(label=label, required=False)

    def changes(self) -> dict[str, Any]:
        """Return the arguments of `services.plan_again`. An emptied field gets its default."""
        data, defaults = dict(self.cleaned_data), asdict(Options())
        if "root" in data:
            data["roots"] = split_commas(data.pop("root"))
        return {name: defaults[name] if value == "" else value for name, value in data.items()}
