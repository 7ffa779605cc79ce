"""What is known about each kind in a plan: its CRD, and whether it has namespaces."""

import re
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
from diffs.model.producers import role_of
from diffs.model.resource import Address, Resource
from diffs.model.values import RANDOM_SUFFIX, Object, dig, same
from diffs.model.wording import capitalised, some_of
from diffs.planning.request import PlanInputs
from diffs.planning.scopes import ScopeGuesser

_CRD: Final = "CustomResourceDefinition"


class Catalog:
    def __init__(self, inputs: PlanInputs, expanders: Sequence[Expander]) -> None:
        self._inputs = inputs
        self._expanders = expanders
        self._submitted = _definitions(_bodies(inputs.desired, _CRD))
        self._stored = _definitions([*_bodies(inputs.base, _CRD), *_bodies(inputs.current, _CRD)])
        self.scopes = ScopeGuesser(inputs)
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
        return self.scopes.is_namespaced(group, kind) if known is None else known

    def place(self, submission: Submission, namespace: str, warnings: list[Diagnostic]) -> Store:
        """The objects with the namespaces that the API server would give them, each once."""
        placed: dict[Address, Resource] = {}
        for resource in submission.resources:
            if not resource.metadata.get("name"):
                resource = _named(resource, is_stored=submission is self._inputs.current)
            own_default = resource.applier.namespace if resource.applier else None
            resource = self._in_namespace(resource, own_default or namespace)
            first = placed.setdefault(resource.address, resource)
            if first is not resource:
                warnings.append(_duplicate(first, resource))
        return Store.of(placed)

    def address_of(self, resource: Resource, namespace: str) -> Address:
        own_default = resource.applier.namespace if resource.applier else None
        return self._in_namespace(resource, own_default or namespace).address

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


def _named(resource: Resource, is_stored: bool) -> Resource:
    """Names a snapshot's derived object after its role, by which its controller finds it."""
    role, prefix = role_of(resource.annotations), resource.metadata.get("generateName") or ""
    if is_stored and role:
        name = f"{prefix}{re.sub('[^a-z0-9]+', '-', role.lower()).strip('-')}-{RANDOM_SUFFIX}"
        return replace(
            resource, body=resource.body | {"metadata": resource.metadata | {"name": name}}
        )
    if not prefix:
        origin = resource.origin
        raise InputError(f"the {resource.kind} has no metadata.name", origin.file, origin.line)
    return resource


def _duplicate(first: Resource, second: Resource) -> Diagnostic:
    where = place(first.origin.file, first.origin.line)
    cause = f"duplicate object {second.address}, first defined at {where}"
    if owners := [r.applier.owner for r in (first, second) if r.applier and r.applier.owner]:
        owners += ["the submitted files"] * (2 - len(owners))
        message = (
            f"{second.address} is applied by {some_of(owners)}. The last one to apply it wins; "
            f"the plan shows the copy at {where}. Leave the object to one of them."
        )
        return Diagnostic.about(second, "warning", "duplicate-object", message)
    if not same(first.body, second.body):
        raise InputError(cause, second.origin.file, second.origin.line)
    message = f"{capitalised(cause)}. The copies are equal, so it is planned once."
    return Diagnostic.about(second, "warning", "duplicate-object", message)


def _bodies(submission: Submission | None, kind: str) -> list[Object]:
    return [r.body for r in submission.resources if r.body["kind"] == kind] if submission else []


def _definitions(crds: Iterable[Object]) -> dict[GroupKind, Object]:
    return {(str(dig(c, "spec", "group")), str(dig(c, "spec", "names", "kind"))): c for c in crds}
