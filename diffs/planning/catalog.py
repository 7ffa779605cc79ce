"""What is known about each kind in a plan: its CRD, and whether it has namespaces."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Final

from diffs.expand.world import Expander, GroupKind
from diffs.inputs.submission import Submission
from diffs.merge.schemas import Schemas
from diffs.model.baseline import Store
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError, place
from diffs.model.resource import Address, Resource
from diffs.model.values import Object, dig, same
from diffs.model.wording import capitalised
from diffs.planning.expanders import EXPANDERS
from diffs.planning.request import PlanInputs

_CRD: Final = "CustomResourceDefinition"
_CLUSTER_SCOPED_GROUPS: Final = {
    group for info in EXPANDERS for group in info.cluster_scoped_groups
}
_CLUSTER_WIDE_KINDS: Final = frozenset(
    {"ClusterIssuer", "ClusterPolicy", "ClusterSecretStore", "ClusterExternalSecret"}
    | {"GatewayClass", "VolumeSnapshotClass", "ConstraintTemplate"}
)


class Catalog:
    def __init__(self, inputs: PlanInputs, expanders: Sequence[Expander]) -> None:
        self._inputs = inputs
        self._expanders = expanders
        self._submitted = _definitions(_bodies(inputs.desired, _CRD))
        self._stored = _definitions([*_bodies(inputs.base, _CRD), *_bodies(inputs.current, _CRD)])
        self.schemas = Schemas(self._find)
        self.is_namespaced = cache(self._is_namespaced)
        self.is_redefined = cache(self._is_redefined)

    @cached_property
    def _desired(self) -> Store:
        return Store(self._inputs.desired.resources)

    @cached_property
    def _rewritten(self) -> set[GroupKind]:
        """The kinds whose stored CRD a controller would replace with the implied one."""
        return {kind for e in self._expanders for kind in e.redefined_kinds(self._desired)}

    @cached_property
    def _implied(self) -> dict[GroupKind, Object]:
        if not self._expanders:
            return {}
        inputs = self._inputs
        files = [r for side in (inputs.base, inputs.current) if side for r in side.resources]
        stored = inputs.cluster or Store(files)
        crds = (crd for e in self._expanders for crd in e.definitions(self._desired, stored))
        return _definitions(crds)

    def _find(self, group: str, kind: str) -> Object | None:
        cluster, key = self._inputs.cluster, (group, kind)
        return (
            self._submitted.get(key)
            or (self._implied.get(key) if key in self._rewritten else None)
            or (cluster.definition(group, kind) if cluster else None)
            or self._stored.get(key)
            or self._implied.get(key)
        )

    def _is_redefined(self, group: str, kind: str) -> bool:
        """Whether the submission may change how objects of this kind are validated."""
        submitted = self._submitted.get((group, kind))
        return submitted is not None and not same(submitted, self._stored.get((group, kind)))

    def _is_namespaced(self, group: str, kind: str) -> bool | None:
        cluster = self._inputs.cluster
        known = cluster.is_namespaced(group, kind) if cluster else None
        if known is None:
            known = self.schemas.is_namespaced(group, kind)
        if known is None:
            known = self._seen_in_snapshot.get((group, kind))
        if known is None and (group in _CLUSTER_SCOPED_GROUPS or kind in _CLUSTER_WIDE_KINDS):
            return False
        return known

    @cached_property
    def _seen_in_snapshot(self) -> dict[GroupKind, bool]:
        if not self._inputs.current:
            return {}
        marks = {name for info in EXPANDERS for name in info.stored_annotations}
        resources = self._inputs.current.resources
        stored = (r for r in resources if "uid" in r.metadata or marks & r.annotations.keys())
        return {(r.group, r.kind): bool(r.namespace) for r in stored}

    def place(self, submission: Submission, namespace: str, warnings: list[Diagnostic]) -> Store:
        """The objects with the namespaces that the API server would give them, each once."""
        placed: dict[Address, Resource] = {}
        for resource in submission.resources:
            resource = self._in_namespace(resource, namespace)
            first = placed.setdefault(resource.address, resource)
            if first is not resource:
                warnings.append(_duplicate(first, resource))
        return Store.of(placed)

    def _in_namespace(self, resource: Resource, default: str) -> Resource:
        namespaced = self.is_namespaced(resource.group, resource.kind) is not False
        metadata = resource.metadata
        if namespaced and not metadata.get("namespace"):
            metadata = metadata | {"namespace": default}
        elif not namespaced and "namespace" in metadata:
            metadata = {key: value for key, value in metadata.items() if key != "namespace"}
        else:
            return resource
        return replace(resource, body=resource.body | {"metadata": metadata})


def _duplicate(first: Resource, second: Resource) -> Diagnostic:
    where = place(first.origin.file, first.origin.line)
    cause = f"duplicate object {second.address}, first defined at {where}"
    if not same(first.body, second.body):
        raise InputError(cause, second.origin.file, second.origin.line)
    message = f"{capitalised(cause)}. The copies are equal, so it is planned once."
    return Diagnostic.about(second, "warning", "duplicate-object", message)


def _bodies(submission: Submission | None, kind: str) -> list[Object]:
    return [r.body for r in submission.resources if r.body["kind"] == kind] if submission else []


def _definitions(crds: Iterable[Object]) -> dict[GroupKind, Object]:
    return {(str(dig(c, "spec", "group")), str(dig(c, "spec", "names", "kind"))): c for c in crds}
