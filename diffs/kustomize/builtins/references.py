"""Updates the fields that name another object when that object's name or namespace changes."""

from collections import defaultdict
from functools import cache, partial
from typing import NamedTuple

from diffs.kustomize.config.context import blamed_on
from diffs.kustomize.config.field_specs import Specs, fields_at
from diffs.kustomize.config.order import kind_order
from diffs.kustomize.resources.collection import Collection, nodes_of
from diffs.kustomize.resources.identity import (
    CLUSTER_SCOPE,
    PREFIXES,
    SUFFIXES,
    Gvk,
    Id,
    current_id,
    listed,
    meta_text,
    original_gvk,
    previous_ids,
)
from diffs.kustomize.resources.nodes import (
    UNTAGGED,
    Map,
    Node,
    Scalar,
    Seq,
    is_null,
    overwrite,
    scalar,
)
from diffs.kustomize.resources.places import StepError
from diffs.model.values import as_list, dig


class _Candidate(NamedTuple):
    position: int
    body: Map
    now: Id
    history: list[Id]


def follow_references(objects: Collection, references: dict[Gvk, Specs]) -> None:
    resolver = _Resolver(objects)
    ordered = sorted(references.items(), key=lambda item: kind_order(item[0]))

    @cache
    def fields_of(gvk: Gvk) -> list[tuple[Gvk, str]]:
        return [(to, spec.path) for to, specs in ordered for spec in specs if spec.gvk.selects(gvk)]

    for resource in objects:
        if fields := fields_of(original_gvk(nodes_of(resource))):
            objects.budget.spend(len(fields) // 4)
            with blamed_on(nodes_of(resource).place):
                objects.edit([resource], partial(resolver.update, fields))


class _Resolver:
    def __init__(self, objects: Collection) -> None:
        self._objects = objects
        # The objects by former name, then by current namespace.
        self._candidates: dict[str, dict[str, list[_Candidate]]] = defaultdict(dict)
        # Maps each original namespace to the namespaces that its objects are in now.
        self._moved_to: dict[str, set[str]] = defaultdict(set)
        for position, resource in enumerate(objects):
            body, now = nodes_of(resource), objects.id(resource)
            history = previous_ids(body)
            self._moved_to[(history or [now])[0].namespace].add(now.namespace)
            for name in {known.name for known in history}:
                candidate = _Candidate(position, body, now, history)
                self._candidates[name].setdefault(now.namespace, []).append(candidate)

    def update(self, fields: list[tuple[Gvk, str]], body: Map) -> None:
        self._referrer = body
        self._namespace = current_id(body, self._objects.schema).namespace
        self._visible = {self._namespace, CLUSTER_SCOPE} | _subject_namespaces(body)
        for target, path in fields:
            for parent, key in fields_at(body, path):
                value, kinds = parent[key], [target, *_role_kind(body, path)]
                if isinstance(value, Seq):
                    value[:] = [self._updated(item, kinds, path) for item in value]
                else:
                    parent[key] = self._updated(value, kinds, path)

    def _updated(self, node: Node, kinds: list[Gvk], path: str) -> Node:
        if is_null(node):
            return node
        if isinstance(node, Scalar):
            found = self._choose(self._named(node, kinds), path, with_namespace=False)
            return _following(node, found, "name") if found else node
        if dig(node, "name") is None:
            raise StepError(f"{path}: a reference needs a name")
        candidates = self._named(node["name"], kinds) if isinstance(node["name"], Scalar) else []
        if "namespace" in node:
            candidates = self._within(candidates, str(node["namespace"]))
        if found := self._choose(candidates, path, with_namespace=True):
            for field in ("name", "namespace"):
                if meta_text(found.body, field):
                    node[field] = _following(node.get(field), found, field)
        return node

    def _named(self, name: str, kinds: list[Gvk]) -> list[_Candidate]:
        by_namespace = self._candidates.get(name, {})
        anywhere = self._namespace == CLUSTER_SCOPE
        namespaces = by_namespace if anywhere else self._visible
        found = [each for namespace in namespaces for each in by_namespace.get(namespace, ())]
        self._objects.budget.spend(len(found))
        return [
            each
            for each in sorted(found, key=lambda each: each.position)
            if all(any(kind.selects(old.gvk) for old in each.history) for kind in kinds)
            and (
                anywhere
                or each.now.namespace in (self._namespace, CLUSTER_SCOPE)
                or (each.now.gvk.kind == "ServiceAccount" and meta_text(each.body, "namespace"))
            )
        ]

    def _within(self, candidates: list[_Candidate], namespace: str) -> list[_Candidate]:
        """Keep the candidates in a namespace.

        The name means an original namespace if the referrer can see any object that came from
        there, and a current namespace otherwise.
        """
        moved_to = self._moved_to.get(namespace, set())
        if moved_to and (self._namespace == CLUSTER_SCOPE or moved_to & self._visible):
            return [each for each in candidates if each.history[0].namespace == namespace]
        return [each for each in candidates if each.now.namespace == namespace]

    def _choose(
        self, found: list[_Candidate], path: str, with_namespace: bool
    ) -> _Candidate | None:
        for allow_empty in (True, False):
            if len(found) > 1:
                found = [c for c in found if _same_affixes(c.body, self._referrer, allow_empty)]
        names = {(c.now.name, with_namespace and meta_text(c.body, "namespace")) for c in found}
        if len(names) > 1:
            origins = " and ".join(str(each.body.place.cause) for each in found[:2])
            raise StepError(f"{path} could refer to several objects, from {origins}")
        return found[0] if found else None


def _following(old: Node, found: _Candidate, field: str) -> Node:
    new = found.body["metadata"][field]
    if old == new:
        return old
    basis = (*new.basis, old) if isinstance(old, Scalar) else new.basis
    return overwrite(old, scalar(new, new.place, UNTAGGED, basis=basis))


def _role_kind(body: Map, path: str) -> list[Gvk]:
    group, kind = dig(body, "roleRef", "apiGroup"), dig(body, "roleRef", "kind")
    if path.endswith("roleRef/name") and isinstance(group, str) and isinstance(kind, str):
        return [Gvk(group, "", kind)]
    return []


def _subject_namespaces(body: Map) -> set[str]:
    found = set()
    for subject in as_list(body.get("subjects")) if body.get("kind") == "RoleBinding" else ():
        if dig(subject, "kind") == "ServiceAccount" and "namespace" in subject:
            if is_null(subject["namespace"]) or not isinstance(subject["namespace"], Scalar):
                raise StepError("a subject's namespace is blank")
            found.add(str(subject["namespace"]))
    return found


def _same_affixes(left: Map, right: Map, allow_empty: bool) -> bool:
    for key in (PREFIXES, SUFFIXES):
        short, long = sorted((listed(left, key), listed(right, key)), key=len)
        if long[-len(short) :] != short if short else long and not allow_empty:
            return False
    return True
