"""Builds a template's data: the function's request, in protobuf's JSON form."""

from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

from diffs.expand.crossplane.api.dependencies import credential_address
from diffs.expand.crossplane.functions.run import PipelineRun, ResourceSelector
from diffs.expand.crossplane.patching import fieldpath
from diffs.expand.crossplane.values.traced import Traced
from diffs.load.excerpt import Excerpt
from diffs.model.paths import Path
from diffs.model.values import Json

RequiredResources: TypeAlias = dict[str, Sequence[Traced]]


def fetch(selectors: dict[str, ResourceSelector], run: PipelineRun) -> RequiredResources:
    return {name: run.lookup.find(selector) for name, selector in selectors.items()}


def build_request(
    run: PipelineRun,
    step: Excerpt,
    required: RequiredResources,
    with_details: bool,
    with_observed: bool = True,
) -> Traced:
    """Includes connection details only if `with_details`, since each costs a read of a Secret."""
    request = Traced({"input": step["input"].value, "desired": {}, "context": {}})
    mount, mount_secret = partial(_mount, request), partial(_mount_secret, request)
    observed = [(("observed", "resources", name), item) for name, item in run.observed.items()]
    for path, item in [(("observed", "composite"), run.xr), *(observed if with_observed else ())]:
        mount((*path, "resource"), item)
        if with_details:
            details = run.lookup.connection_details(item.body)
            mount_secret((*path, "connectionDetails"), details)
    if run.composite.body:
        mount(("desired", "composite", "resource"), run.composite)
    mount_secret(("desired", "composite", "connectionDetails"), run.connection_details)
    for name, item in run.desired.items():
        mount(("desired", "resources", name, "resource"), item)
        if name in run.ready:
            ready = "READY_TRUE" if run.ready[name] else "READY_FALSE"
            request.body["desired"]["resources"][name]["ready"] = ready
    for key, item in run.context.items():
        mount(("context", key), item)
    for entry in step["credentials"]:
        data = run.lookup.credentials(credential_address(entry.value))
        mount_secret(("credentials", str(entry["name"].value)), data)
    for name, items in required.items():
        for field in ("extraResources", "requiredResources"):
            place(request, (field, name), items)
    return request


def _mount(request: Traced, path: Path, part: Traced) -> None:
    fieldpath.write(request.body, path, part.body)
    request.record(path, part.why(), part.sensitive, merged=True)


def _mount_secret(request: Traced, path: Path, data: Json) -> None:
    if data:
        _mount(request, path, Traced(data, sensitive=[()]))


def place(holder: Traced, path: Path, items: Sequence[Traced]) -> None:
    """Puts the resources found for one requirement where a template looks for them."""
    entry = {"items": [{"resource": item.body} for item in items]} if items else {}
    fieldpath.write(holder.body, path, entry)
    for index, item in enumerate(items):
        holder.record((*path, "items", index, "resource"), item.why(), item.sensitive, merged=True)
