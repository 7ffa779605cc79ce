"""Ids, and the history of ids.

As in kustomize, history is kept in annotations until the build ends. Patches can tell:
`/metadata/annotations` exists because of it, and replacing the annotations erases it.
"""

from typing import Final, NamedTuple

from diffs.kustomize.nodes import Map, Scalar, expect, is_null, new_map, scalar, text_of
from diffs.kustomize.places import Place
from diffs.kustomize.schema import Schema
from diffs.model.values import as_map

INTERNAL: Final = "internal.config.kubernetes.io/"
PREFIXES: Final = INTERNAL + "prefixes"
SUFFIXES: Final = INTERNAL + "suffixes"
NEEDS_HASH: Final = INTERNAL + "needsHashSuffix"
BEHAVIOR: Final = INTERNAL + "generatorBehavior"
_KINDS: Final = INTERNAL + "previousKinds"
_NAMESPACES: Final = INTERNAL + "previousNamespaces"
_NAMES: Final = INTERNAL + "previousNames"
_OTHERS: Final = "allowNameChange allowKindChange refBy path index seqindent id helm-generated"
BUILD_ANNOTATIONS: Final = frozenset(
    {PREFIXES, SUFFIXES, NEEDS_HASH, BEHAVIOR, _KINDS, _NAMESPACES, _NAMES}
    | {INTERNAL + name for name in _OTHERS.split()}
    | {"config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id"}
)
CLUSTER_SCOPE: Final = "_non_namespaceable_"


class Gvk(NamedTuple):
    group: str
    version: str
    kind: str

    def selects(self, other: "Gvk") -> bool:
        """An empty part stands for any."""
        return (
            self.kind in ("", other.kind)
            and self.group in ("", other.group)
            and self.version in ("", other.version)
        )


class Id(NamedTuple):
    """`namespace` is never empty: it may be `default` or CLUSTER_SCOPE."""

    gvk: Gvk
    namespace: str
    name: str

    def __str__(self) -> str:
        version = "/".join(filter(None, self.gvk[:2]))
        where = "" if self.namespace == CLUSTER_SCOPE else f" in namespace {self.namespace}"
        return f"{version} {self.gvk.kind} {self.name}{where}".lstrip()


def gvk_of(body: Map) -> Gvk:
    group, slash, version = text_of(body.get("apiVersion")).partition("/")
    kind = text_of(body.get("kind"))
    return Gvk(group, version, kind) if slash else Gvk("", group, kind)


def meta_text(body: Map, field: str) -> str:
    return text_of(as_map(body.get("metadata")).get(field))


def meta_map(body: Map, field: str) -> dict[str, Scalar]:
    """The labels or annotations as strings. Null becomes its spelling, a map or list empty."""
    return {
        key: scalar(value, value.place, basis=value.basis)
        if isinstance(value, Scalar)
        else scalar("", value.place)
        for key, value in as_map(as_map(body.get("metadata")).get(field)).items()
    }


def set_meta_map(body: Map, field: str, values: dict[str, Scalar]) -> None:
    metadata = child_map(body, "metadata")
    if values:
        mapping = child_map(metadata, field)
        mapping.clear()
        mapping.update(values)
        own = [value for key, value in values.items() if key not in BUILD_ANNOTATIONS]
        if own and mapping.place is metadata.place:  # No file has this map: the build made it.
            mapping.place = own[0].place
    elif isinstance(emptied := metadata.pop(field, None), Map):
        metadata.removals += emptied.removals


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
    gvk = gvk_of(body)
    if schema.is_cluster_scoped(text_of(body.get("apiVersion")), gvk.kind):
        return Id(gvk, CLUSTER_SCOPE, meta_text(body, "name"))
    return Id(gvk, meta_text(body, "namespace") or "default", meta_text(body, "name"))


def previous_ids(body: Map) -> list[Id]:
    names = listed(body, _NAMES)
    if not names:
        return []
    group, version, _ = gvk_of(body)
    history = zip(listed(body, _KINDS), listed(body, _NAMESPACES), names, strict=False)
    return [Id(Gvk(group, version, kind), namespace, name) for kind, namespace, name in history]


def all_ids(body: Map, schema: Schema) -> list[Id]:
    """The original id first, the current one last."""
    return [*previous_ids(body), current_id(body, schema)]


def remember_id(body: Map, schema: Schema) -> None:
    now = current_id(body, schema)
    add_to_list(body, _KINDS, now.gvk.kind)
    add_to_list(body, _NAMESPACES, now.namespace)
    add_to_list(body, _NAMES, now.name)
