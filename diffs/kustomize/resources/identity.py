"""Tracks each object's id, and the ids that it had earlier in the build.

As in Kustomize, the earlier ids are kept in annotations until the build ends. Patches can see this:
`/metadata/annotations` always exists, and replacing the annotations erases the history.
"""

from collections.abc import Container
from functools import lru_cache
from typing import Final, NamedTuple

from diffs.kustomize.resources.nodes import (
    Map,
    Removal,
    Scalar,
    expect,
    is_null,
    new_map,
    scalar,
    text_of,
)
from diffs.kustomize.resources.places import Place
from diffs.kustomize.resources.schema import Schema
from diffs.model.values import as_map

INTERNAL: Final = "internal.config.kubernetes.io/"
PREFIXES: Final = INTERNAL + "prefixes"
SUFFIXES: Final = INTERNAL + "suffixes"
NEEDS_HASH: Final = INTERNAL + "needsHashSuffix"
HELM_GENERATED: Final = INTERNAL + "helm-generated"
_KINDS: Final = INTERNAL + "previousKinds"
_NAMESPACES: Final = INTERNAL + "previousNamespaces"
_NAMES: Final = INTERNAL + "previousNames"
_HISTORY: Final = (_KINDS, _NAMESPACES, _NAMES)
_OTHERS: Final = "allowNameChange allowKindChange generatorBehavior refBy path index seqindent id"
BUILD_ANNOTATIONS: Final = frozenset(
    {PREFIXES, SUFFIXES, NEEDS_HASH, HELM_GENERATED, *_HISTORY}
    | {INTERNAL + name for name in _OTHERS.split()}
    | {"config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id"}
)
CLUSTER_SCOPE: Final = "_non_namespaceable_"


class Gvk(NamedTuple):
    group: str
    version: str
    kind: str

    def selects(self, other: "Gvk") -> bool:
        """Tell whether this pattern matches `other`. An empty part matches any value."""
        return (
            self.kind in ("", other.kind)
            and self.group in ("", other.group)
            and self.version in ("", other.version)
        )


class Id(NamedTuple):
    """An object's identity. `namespace` is never empty, but may be `default` or CLUSTER_SCOPE."""

    gvk: Gvk
    namespace: str
    name: str

    def __str__(self) -> str:
        version = "/".join(filter(None, self.gvk[:2]))
        where = "" if self.namespace == CLUSTER_SCOPE else f" in namespace {self.namespace}"
        return f"{version} {self.gvk.kind} {self.name}{where}".lstrip()


def gvk_of(body: Map) -> Gvk:
    return _gvk(text_of(body.get("apiVersion")), text_of(body.get("kind")))


def _gvk(api_version: str, kind: str) -> Gvk:
    return _parse_gvk(str(api_version), str(kind))  # The cache must not keep nodes alive.


@lru_cache(maxsize=1024)
def _parse_gvk(api_version: str, kind: str) -> Gvk:
    group, slash, version = api_version.partition("/")
    return Gvk(group, version, kind) if slash else Gvk("", group, kind)


def meta_text(body: Map, field: str) -> str:
    return text_of(as_map(body.get("metadata")).get(field))


def meta_map(body: Map, field: str, without: Container[str] = ()) -> dict[str, Scalar]:
    """Read labels or annotations as strings. A null keeps its spelling; a map or list is ""."""
    return {
        key: scalar(value, value.place, basis=value.basis)
        if isinstance(value, Scalar)
        else scalar("", value.place)
        for key, value in as_map(as_map(body.get("metadata")).get(field)).items()
        if key not in without
    }


def set_meta_map(body: Map, field: str, values: dict[str, Scalar]) -> None:
    metadata = child_map(body, "metadata")
    if values:
        mapping = child_map(metadata, field)
        mapping.clear()
        mapping.update(values)
        own = [value for key, value in values.items() if key not in BUILD_ANNOTATIONS]
        if own and mapping.place is metadata.place:  # The build created this map.
            mapping.place = own[0].place
    elif isinstance(emptied := metadata.pop(field, None), Map):
        metadata.removals += tuple(Removal(removal.place, field) for removal in emptied.removals)


def child_map(parent: Map, key: str, place: Place | None = None) -> Map:
    if is_null(parent.get(key)):
        parent[key] = new_map(place or parent.place)
    child: Map = parent[key]
    expect(child, Map)
    return child


def annotation(body: Map, key: str) -> str:
    return text_of(as_map(as_map(body.get("metadata")).get("annotations")).get(key))


def annotate(body: Map, key: str, value: str) -> None:
    annotations = child_map(child_map(body, "metadata"), "annotations")
    annotations[key] = scalar(value, annotations.place, quoted=True)


def listed(body: Map, key: str) -> list[str]:
    text = annotation(body, key)
    return text.split(",") if text else []


def add_to_list(body: Map, key: str, value: str) -> None:
    text = annotation(body, key)
    annotate(body, key, f"{text},{value}" if text else value)


def current_id(body: Map, schema: Schema) -> Id:
    api_version, kind = text_of(body.get("apiVersion")), text_of(body.get("kind"))
    metadata = as_map(body.get("metadata"))
    namespace = text_of(metadata.get("namespace")) or "default"
    if schema.is_cluster_scoped(api_version, kind):
        namespace = CLUSTER_SCOPE
    parts = _parse_gvk(str(api_version), str(kind)), namespace, text_of(metadata.get("name"))
    return tuple.__new__(Id, parts)  # Twice as fast as Id(...), and every edit comes here.


def previous_ids(body: Map) -> list[Id]:
    annotations = as_map(as_map(body.get("metadata")).get("annotations"))
    if not text_of(annotations.get(_NAMES)):
        return []
    api_version = text_of(body.get("apiVersion"))
    kinds, namespaces, names = [text_of(annotations.get(key)).split(",") for key in _HISTORY]
    if not len(kinds) == len(namespaces) == len(names):
        raise body.place.error("kustomize cannot rename or move an object with a comma in its name")
    history = zip(kinds, namespaces, names, strict=True)
    return [Id(_gvk(api_version, kind), namespace, name) for kind, namespace, name in history]


def original_gvk(body: Map) -> Gvk:
    kind = annotation(body, _KINDS).partition(",")[0] or text_of(body.get("kind"))
    return _gvk(text_of(body.get("apiVersion")), kind)


def remember_id(body: Map, schema: Schema) -> None:
    gvk, namespace, name = current_id(body, schema)
    annotations = child_map(child_map(body, "metadata"), "annotations")
    for key, value in zip(_HISTORY, (gvk.kind, namespace, name), strict=True):
        text = f"{annotations[key]},{value}" if key in annotations else value
        annotations[key] = scalar(text, annotations.place, quoted=True)
