"""The multipart form of POST /plans.

It is read here and not by ninja, so that a role, a rate or a size is refused before the body is.
"""

from typing import Any, Literal

from django.http import HttpRequest
from ninja.errors import ValidationError as ApiValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from dashboard.core.errors import InvalidError
from dashboard.core.fields import storable
from dashboard.core.uploads import check_declared_size, uploaded_files
from dashboard.plans.requests import (
    BASELINE_SIDES,
    SIDES,
    SOURCES,
    TERRAFORM,
    VALUES,
    Options,
    PlanRequest,
    split_commas,
    values_upload,
)

_LONGEST_KEY = 255


class _Fields(BaseModel):
    # A misspelt `target` or `namespace` would otherwise give the plan of something else.
    model_config = ConfigDict(extra="forbid")

    title: str = Field("", max_length=200)
    ticket: str = Field("", description="A link to the change ticket.")
    target: str = Field("", description="A target's name.")
    supersedes: int | None = Field(None, description="The plan that this one revises.")
    keep_baseline: bool = Field(
        True,
        description="Use the `base` and `current` of the plan named by `supersedes` again, "
        "unless this request brings its own.",
    )
    keep_values: bool = Field(
        False,
        description="Use the `values` and `set` of your plan named by `supersedes` again, "
        "unless this request brings its own.",
    )
    live: bool | None = Field(
        None,
        description="Compare with the target's cluster or snapshot. "
        "By default, if it has one and `current` is not given.",
    )
    root: list[str] = Field([], description="The overlay, folder or file of `desired` to read.")
    base_root: list[str] = Field([], description="The same for `base`. By default, `root`.")
    current_root: list[str] = Field([], description="The same for `current`.")
    all_roots: bool = Field(
        False,
        description="Plan every root that the edit reaches, each as a scope. "
        "Without it, an upload that holds several roots is refused.",
    )
    no_follow: bool = Field(False, description="Plan Flux and Argo CD objects as plain objects.")
    repo_url: list[str] = Field([], description="The upload's URL in Flux and Argo CD objects.")
    namespace: str = Field("default", description="For objects that name none.")
    strategy: Literal["auto", "two-way", "server-side"] = "auto"
    applier: Literal["auto", "kubectl", "helm", "flux", "argo-cd"] = Field(
        "auto", description="Who applies the objects. `auto` goes by field manager and markers."
    )
    field_manager: str = Field("", description="By default it is detected from the baseline.")
    force_conflicts: bool = False
    ignore: str = Field("", description="Ignore rules, as YAML. Not with a target.")
    rules: str = Field("", description="The team's own rules, as YAML. Not with a target.")
    destroy: bool = Field(False, description="Destroy the target's Terraform workspace.")
    set: list[str] = Field([], description="A chart's values, as in helm. They beat `values`.")
    base_set: list[str] = Field(
        [], description="The same for `base`. By default `set`, unless there are `base_values`."
    )
    release: str = Field("", description="The name of a chart's release.")
    kube_version: str = Field("", description="For charts. By default, the baseline's.")
    api_versions: list[str] = Field([], description="APIs that charts are told the cluster serves.")


_REPEATED = ("root", "base_root", "current_root", "repo_url", "set", "base_set", "api_versions")
_UPLOADS = (*SIDES, TERRAFORM, SOURCES, VALUES, "base_values")
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "properties": dict.fromkeys(_UPLOADS, _FILES) | _Fields.model_json_schema()["properties"],
}
PLAN_FORM: dict[str, Any] = {
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _SCHEMA}}},
    "parameters": [
        {
            "name": "Idempotency-Key",
            "in": "header",
            "description": "Repeating a request with the same key gives the same plan.",
            "schema": {"type": "string", "maxLength": _LONGEST_KEY},
        }
    ],
}


def idempotency_key(request: HttpRequest) -> str:
    key = request.headers.get("Idempotency-Key", "").strip()
    if len(key) > _LONGEST_KEY:
        raise InvalidError(f"An Idempotency-Key has at most {_LONGEST_KEY} characters.")
    return storable(key)


def read_plan_form(request: HttpRequest) -> PlanRequest:
    check_declared_size(request)
    if request.content_type != "multipart/form-data":
        raise InvalidError("Send multipart/form-data, with the files to plan as `desired`.")
    *sides, values, base_values = (uploaded_files(request, side) for side in _UPLOADS)
    base_values += uploaded_files(request, "base-values")
    desired, base, current, terraform, sources = sides
    form = _fields(request)
    options = Options(
        roots=form.root,
        base_roots=form.base_root,
        current_roots=form.current_root,
        all_roots=form.all_roots,
        no_follow=form.no_follow,
        repo_urls=form.repo_url,
        destroy=form.destroy,
        applier=form.applier,
        rules=form.rules,
        release=form.release,
        kube_version=form.kube_version,
        api_versions=split_commas(*form.api_versions),
        **form.model_dump(
            include={"namespace", "strategy", "field_manager", "force_conflicts", "ignore"}
        ),
    )
    facts = form.model_dump(include={"title", "ticket", "target", "supersedes", "live"})
    return PlanRequest(
        desired,
        base,
        current,
        terraform,
        values_upload(values, form.set),
        values_upload(base_values, form.base_set),
        sources=sources,
        keep=BASELINE_SIDES * form.keep_baseline + (VALUES,) * form.keep_values,
        options=options,
        **facts,
    )


def _fields(request: HttpRequest) -> _Fields:
    if stray := sorted(set(request.FILES) - {*_UPLOADS, "base-values"}):
        raise InvalidError(f"Files go in one of {', '.join(_UPLOADS)}; not in {stray[0]!r}.")
    given: dict[str, object] = {}
    for name, values in request.POST.lists():
        # The options of `plan` are also accepted as they are spelt there.
        field = name.replace("-", "_")
        if filled := [storable(value) for value in values if value]:
            given[field] = filled if field in _REPEATED else filled[-1]
    try:
        return _Fields.model_validate(given)
    except ValidationError as error:
        raise ApiValidationError([dict(fault) for fault in error.errors()]) from None
