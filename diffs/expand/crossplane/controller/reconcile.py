"""Runs one reconcile: the Composition, then the metadata that Crossplane adds to each resource."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from diffs.expand.crossplane.api import labels
from diffs.expand.crossplane.api.labels import composition_name
from diffs.expand.crossplane.controller.composite import MAX_DEPTH, Composite, generated_name
from diffs.expand.crossplane.controller.lookups import CatalogLookup
from diffs.expand.crossplane.controller.observed import controller_of
from diffs.expand.crossplane.functions.pipeline import Pipeline
from diffs.expand.crossplane.functions.run import PipelineRun, RunDiagnostic
from diffs.expand.crossplane.values.errors import CompositionError
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import MARKER, tagged
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.resource import group_of
from diffs.model.values import RANDOM_SUFFIX, Json, Object, as_list, as_map, canonical, dig

_IDENTITY: Final = ("name", "generateName", "namespace")
# What one resource costs to plan, in the budget's units.
_RESOURCE_COST: Final = 4_000


def same_kind(left: Object, right: Object) -> bool:
    is_same_group = group_of(str(left.get("apiVersion"))) == group_of(str(right.get("apiVersion")))
    return is_same_group and left["kind"] == right["kind"]


@dataclass(frozen=True)
class Reconciler:
    composite: Composite
    pipeline: Pipeline
    lookup: CatalogLookup
    is_namespaced: Callable[[str, str], bool | None]

    def pair(self, observed: dict[str, Traced]) -> dict[str, Traced]:
        if self.pipeline.legacy:
            return self.pipeline.legacy.pair(observed)
        if any(map(labels.is_anonymous, observed)):
            raise CompositionError(f"one of its resources lacks {labels.RESOURCE_NAME}")
        return observed

    def reconcile(self, xr: Traced, observed: dict[str, Traced]) -> PipelineRun:
        lineage = self.composite.lineage
        if lineage.depth >= MAX_DEPTH:
            lineage.budget.exhaust(f"composites are nested more than {MAX_DEPTH} deep")
        run = PipelineRun(
            self._configured(xr), observed, self.lookup, lineage.budget, lineage.generated_names
        )
        self.pipeline(run)
        lineage.budget.spend(_RESOURCE_COST * (len(run.desired) + len(run.held)))
        for key, resource in run.desired.items():
            self._finish(key, resource, run)
        for key, held in run.held.items():
            if key not in run.desired:
                self._finish(key, held.resource, run)
        return run

    def _configured(self, xr: Traced) -> Traced:
        """Adds the fields that Crossplane writes into a composite before it composes."""
        name, path = composition_name(self.pipeline.composition), self.composite.settings_path
        settings: Object = {"compositionRef": {"name": name}}
        namespace = self.pipeline.secret_namespace
        if namespace and len(path) == 1 and not dig(xr.body, "spec", "writeConnectionSecretToRef"):
            uid = self.composite.metadata["uid"]
            settings["writeConnectionSecretToRef"] = {"name": uid, "namespace": namespace}
        for key in reversed(path):
            settings = {key: settings}
        return xr.with_body(apply_merge_patch(xr.body, settings))

    def _finish(self, key: str, resource: Traced, run: PipelineRun) -> None:
        body = resource.body
        for field in ("apiVersion", "kind"):
            if not isinstance(body.get(field), str) or not body[field] or MARKER in body[field]:
                raise CompositionError(f'resource "{key}" has no known {field}', resource.origin())
        if fault := _metadata_fault(body.get("metadata")):
            raise CompositionError(f'resource "{key}": {fault}', resource.origin())
        written = as_map(body.get("metadata"))
        metadata = {k: v for k, v in written.items() if v or k not in _IDENTITY}
        observed = run.observed.get(key)
        live = observed.body["metadata"] if observed and same_kind(observed.body, body) else {}
        if _is_renamed(metadata, live):
            message = f'resource "{key}" keeps its name, since Crossplane never renames a resource'
            cause = next(iter(resource.explain(("metadata", "name"))), resource.origin())
            wanted = canonical(metadata["name"])
            run.diagnostics.append(RunDiagnostic("warning", NO_EFFECT, message, cause, key, wanted))
        self._set_identity(key, metadata, live, body)
        self._set_labels(key, metadata, live)
        self._set_owner(metadata, live)
        resource.body = body | {"metadata": metadata}

    def _set_identity(self, key: str, metadata: Object, live: Object, body: Object) -> None:
        prefix = f"{self.composite.metadata['labels'][labels.COMPOSITE]}-"
        if live:
            for field in _IDENTITY:
                metadata.pop(field, None)
            metadata |= {field: live[field] for field in _IDENTITY if live.get(field)}
        elif self.pipeline.legacy or not metadata.keys() & {"name", "generateName"}:
            metadata["generateName"] = prefix
        if "name" not in metadata:
            suffix = tagged("name", self.composite.lineage.trail, key)
            metadata["name"] = generated_name(metadata["generateName"], suffix)
        namespaced = self.is_namespaced(group_of(body["apiVersion"]), body["kind"])
        if namespace := self.composite.address.namespace:
            if namespaced is False:
                message = f'resource "{key}" is a {body["kind"]}, which is cluster-scoped'
                raise CompositionError(f"{message}, and a namespaced composite cannot compose that")
            metadata["namespace"] = namespace
        elif namespaced is False:
            metadata.pop("namespace", None)

    def _set_labels(self, key: str, metadata: Object, live: Object) -> None:
        ours = self.composite.metadata["labels"]
        inherited = {labels.COMPOSITE: ours[labels.COMPOSITE]}
        for label in (labels.CLAIM_NAME, labels.CLAIM_NAMESPACE):
            # Crossplane 1 writes these labels empty if there is no claim, and Crossplane 2 omits
            # them. Follow the stored object.
            if ours.get(label) or dig(live, "labels", label) == "":
                inherited[label] = ours.get(label, "")
        metadata["labels"] = as_map(metadata.get("labels")) | inherited
        if not labels.is_anonymous(key):
            named = {labels.RESOURCE_NAME: key}
            metadata["annotations"] = as_map(metadata.get("annotations")) | named

    def _set_owner(self, metadata: Object, live: Object) -> None:
        xr = self.composite.xr.body
        reference = controller_of({"metadata": live})
        if not live:
            identity = {key: self.composite.metadata[key] for key in ("name", "uid")}
            flags = {"controller": True, "blockOwnerDeletion": True}
            reference = {"apiVersion": xr["apiVersion"], "kind": xr["kind"]} | identity | flags
        if reference:
            others = as_list(metadata.get("ownerReferences"))
            metadata["ownerReferences"] = [*(o for o in others if o != reference), reference]


def _is_renamed(wanted: Object, live: Object) -> bool:
    is_known = bool(live) and MARKER not in live["name"] and RANDOM_SUFFIX not in live["name"]
    return is_known and wanted.get("name") not in (None, live["name"])


def _metadata_fault(metadata: Json) -> str | None:
    if not isinstance(metadata, dict):
        return None if metadata is None else "metadata must be a map"
    wrong = (key for key in _IDENTITY if not isinstance(metadata.get(key), str | None))
    return next((f"metadata.{key} must be text" for key in wrong), None)
