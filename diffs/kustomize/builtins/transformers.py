"""Implements the namespace, prefix, suffix, label, annotation and replica transformers."""

from collections.abc import Iterator
from typing import Final

from diffs.kustomize.config.entries import Entry
from diffs.kustomize.config.field_specs import Fields, Specs, fields_at, specs_by_kind
from diffs.kustomize.resources.collection import Collection
from diffs.kustomize.resources.identity import (
    HELM_GENERATED,
    PREFIXES,
    SUFFIXES,
    Gvk,
    add_to_list,
    annotation,
    original_gvk,
    remember_id,
)
from diffs.kustomize.resources.nodes import (
    UNTAGGED,
    Map,
    Scalar,
    Seq,
    expect,
    is_null,
    plain_key,
    put,
    reads_as_other_type,
    scalar,
    text_of,
)
from diffs.kustomize.resources.places import StepError
from diffs.model.values import as_list, dig

_BINDINGS: Final = ("RoleBinding", "ClusterRoleBinding")
_SUBJECTS: Final = {
    "": ("name", "default"),
    "defaultOnly": ("name", "default"),
    "allServiceAccounts": ("kind", "ServiceAccount"),
    "none": None,
}
_NEVER_RENAMED: Final = (
    Gvk("", "", "CustomResourceDefinition"),
    Gvk("apiregistration.k8s.io", "", "APIService"),
    Gvk("", "", "Namespace"),
)


def set_scalar(parent: Map, key: str, value: Scalar) -> None:
    expect(parent.get(key), Scalar)
    put(parent, key, value)


class NamespaceSetter:
    def __init__(
        self, objects: Collection, namespace: Scalar, specs: Specs, options: Entry
    ) -> None:
        subjects = options.text("setRoleBindingSubjects")
        if subjects not in _SUBJECTS:
            raise subjects.place.error("must be defaultOnly, allServiceAccounts or none")
        self._subjects = _SUBJECTS[subjects]
        self._unset_only = options.flag("unsetOnly")
        self._schema = objects.schema
        self._namespace = namespace
        others = tuple(
            spec
            for spec in specs
            if spec.path != "metadata/namespace"
            and not (spec.path == "subjects/namespace" and spec.gvk.kind in _BINDINGS)
        )
        blank = (Scalar, namespace.place)
        self._core_fields = Fields(others, blank)
        self._fields = Fields(tuple(s for s in others if s.path != "metadata/name"), blank)

    def __call__(self, body: Map) -> None:
        for parent, key in self._targets(body):
            if not (self._unset_only and text_of(parent.get(key))):
                set_scalar(parent, key, self._namespace)

    def _targets(self, body: Map) -> Iterator[tuple[Map, str]]:
        kind = text_of(body.get("kind"))
        if not self._schema.is_cluster_scoped(text_of(body.get("apiVersion")), kind):
            yield from fields_at(body, "metadata/namespace", (Scalar, self._namespace.place))
        if kind in _BINDINGS and self._subjects:
            field, wanted = self._subjects
            expect(body.get("subjects"), Seq)
            for subject in as_list(body.get("subjects")):
                expect(subject, Map)
                if dig(subject, field) == wanted:
                    yield subject, "namespace"
        yield from (self._core_fields if body.get("apiVersion") == "v1" else self._fields)(body)


def set_namespace(objects: Collection, namespace: Scalar, specs: Specs, options: Entry) -> None:
    setter = NamespaceSetter(objects, namespace, specs, options)

    def change(body: Map) -> None:
        # A chart places its own objects.
        if annotation(body, HELM_GENERATED) != "true":
            remember_id(body, objects.schema)
            setter(body)

    if namespace:
        objects.edit(objects, change)
        objects.check_unique()


def add_affix(objects: Collection, affix: Scalar, specs: Specs, is_prefix: bool) -> None:
    specs_for = specs_by_kind(specs)

    def change(body: Map) -> None:
        gvk = original_gvk(body)
        if any(skipped.selects(gvk) for skipped in _NEVER_RENAMED):
            return
        for spec in specs_for(gvk):
            if spec.path == "metadata/name":
                add_to_list(body, PREFIXES if is_prefix else SUFFIXES, affix)
                remember_id(body, objects.schema)
            for parent, key in fields_at(
                body, spec.path, (Scalar, affix.place) if spec.create else None
            ):
                old = parent[key]
                expect(old, Scalar)
                text = affix + old if is_prefix else old + affix
                objects.budget.spend(len(text) // 10)
                put(parent, key, scalar(text, affix.place, UNTAGGED, basis=(old,)))

    if affix:
        objects.edit(objects, change)


def add_pairs(objects: Collection, pairs: dict[str, Scalar], specs: Specs) -> None:
    """Add labels or annotations to every field that `specs` names."""
    if not pairs:
        return
    fields = Fields(specs, (Map, next(iter(pairs.values())).place))
    entries = [(plain_key(key), value) for key, value in sorted(pairs.items())]
    size = sum(1 + (len(key) + len(value)) // 10 for key, value in entries)

    def change(body: Map) -> None:
        maps = [parent[field] for parent, field in fields(body) if not is_null(parent[field])]
        for mapping in maps:
            expect(mapping, Map)
        objects.budget.spend(size * len(maps))
        for key, value in entries:
            shared = scalar(value, value.place, quoted=reads_as_other_type(value))
            shared.shared_by = [mapping for mapping in maps if key not in mapping]
            for mapping in maps:
                if key in mapping:
                    put(mapping, key, value)
            for mapping in shared.shared_by:
                mapping[key] = shared

    objects.edit(objects, change)


def set_replicas(objects: Collection, entry: Entry, specs: Specs) -> None:
    name = entry.text("name")
    count = scalar(str(entry.number("count")), entry.place.child("count"), "int")
    fields = Fields(specs, (Scalar, count.place))
    found = [
        resource
        for resource in objects.maybe_named(name)
        if any(
            known.name == name and spec.gvk.selects(known.gvk)
            for known in objects.ids(resource)
            for spec in specs
        )
    ]
    if not found:
        kinds = ", ".join(dict.fromkeys(spec.gvk.kind or "object" for spec in specs))
        raise StepError(f"no object named {name} has a kind that can be scaled ({kinds})")

    def change(body: Map) -> None:
        for parent, key in fields(body):
            set_scalar(parent, key, count)

    objects.edit(found, change)
