"""Read the references out of objects by the table, and index them by target when asked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Final, NamedTuple, TypeAlias

import orjson

from diffs.assess.pods import containers, pod_spec
from diffs.assess.references.table import (
    ANY,
    CLUSTER_SCOPED,
    REFERRERS,
    SUB_PATH,
    GroupKind,
    Need,
    group_kind,
)
from diffs.assess.references.worlds import Worlds
from diffs.model.resource import Address, group_of
from diffs.model.values import Json, Object, as_list, as_map, dig

# An object that one of these controls is a copy of its template, and is replaced with it.
_TEMPLATE_OWNERS: Final = frozenset(
    {"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "Rollout"}
    | {"ReplicationController", "MachineDeployment"}
)
# A reference whose field has one of these names may give its own kind.
_TYPED: Final = ("Ref.name", "Refs.*.name", "From.*.name", "resources.*.name")
_SERVICE_HOST: Final = re.compile(r"([^.]+)\.([^.]+)\.svc\.cluster\.local")
_CONFIGURATION: Final = ("ConfigMap", "Secret")


class Reference(NamedTuple):
    source: Address
    target: Address
    need: Need
    # The key, port or listener that the target must have.
    part: str | None = None
    is_optional: bool = False


_Index: TypeAlias = dict[Address, list[Reference]]


@dataclass(slots=True)
class _Step:
    """A node in the tree of a kind's paths, so that one walk of an object serves all of them."""

    below: dict[str, "_Step"] = field(default_factory=dict)
    needs: list[tuple[str, Need]] = field(default_factory=list)


class Graph:
    """The references after the edit. Those to a kind are indexed when first asked for."""

    def __init__(self, worlds: Worlds) -> None:
        self._side, self._is_live = worlds.after, worlds.stored.is_live
        self._edited_names = {address.name.encode() for address in worlds.edits}
        self._indexes: dict[tuple[GroupKind, str | None, bool], _Index] = {}

    def referrers(self, target: Address) -> list[Reference]:
        """List the references to an object. A live cluster is searched in its namespace alone."""
        is_edited = target.name.encode() in self._edited_names
        key = target[:2], target.namespace if self._is_live else None, is_edited
        if key not in self._indexes:
            self._indexes[key] = self._index(*key)
        return self._indexes[key].get(target, [])

    def _index(self, to: GroupKind, namespace: str | None, only_edited: bool) -> _Index:
        index: _Index = {}
        for kind in (kind for kind in REFERRERS if _paths(kind, to)):
            bodies = self._side.of_kind(kind, None if _is_cluster_scoped(kind[1]) else namespace)
            is_plain = only_edited and not any(n.form and _may_name(n, to) for n in REFERRERS[kind])
            for source, body in bodies.items():
                # Most objects name nothing that is edited, and their strings tell that quickly.
                if is_plain and self._edited_names.isdisjoint(orjson.dumps(body).split(b'"')):
                    continue
                for found in references(source, body, to):
                    index.setdefault(found.target, []).append(found)
        return index


def references(source: Address, body: Object, to: GroupKind | None = None) -> list[Reference]:
    """List an object's references. With `to`, those to other kinds may be left out."""
    found: list[Reference] = []
    if (paths := _paths(source[:2], to)) and is_independent(body):
        _walk(paths, body, source, found)
        if any(reference.need.read == "files" for reference in found):
            found += _sub_paths(source, body)
    return found


def is_independent(body: Object) -> bool:
    """Leave out what a workload's controller made, and tests, which no install creates."""
    metadata = as_map(body.get("metadata"))
    if owners := metadata.get("ownerReferences"):
        return not any(str(dig(owner, "kind")) in _TEMPLATE_OWNERS for owner in as_list(owners))
    return "test" not in str(dig(metadata, "annotations", "helm.sh/hook"))


def values_at(value: Json, path: str) -> list[Json]:
    found = [value]
    for step in path.split("."):
        if step == "*":
            found = [item for one in found for item in as_list(one)]
        else:
            found = [one[step] for one in found if isinstance(one, dict) and step in one]
    return found


def mounts_of(body: Object) -> Iterator[tuple[str, str, Object, Object]]:
    """Yield each mount of a ConfigMap or Secret: its kind, its name, the source and the mount."""
    volumes = {str(dig(v, "name")): v for v in as_list(pod_spec(body).get("volumes"))}
    for mount in values_at(containers(body), "*.volumeMounts.*"):
        volume = volumes.get(str(dig(mount, "name")))
        for holder in (volume, *values_at(volume, "projected.sources.*")):
            for kind, key in zip(_CONFIGURATION, ("configMap", "secret"), strict=True):
                if source := as_map(dig(holder, key)):
                    name = source.get("secretName") or source.get("name")
                    yield kind, str(name), source | {"projected": holder is not volume}, mount


def _sub_paths(source: Address, body: Object) -> Iterator[Reference]:
    """Yield the keys that are mounted as single files, which the kubelet never refreshes."""
    mounts = (m for c in containers(body) for m in as_list(c.get("volumeMounts")))
    if not any(isinstance(mount, dict) and "subPath" in mount for mount in mounts):
        return
    for kind, name, volume, mount in mounts_of(body):
        if path := mount.get("subPath"):
            items = as_list(volume.get("items"))
            keys = [dig(i, "key") for i in items if dig(i, "path") == path] if items else [path]
            # In a projected volume, the file may come from another source.
            is_optional = volume.get("optional") is True or volume["projected"]
            target = Address("", kind, source.namespace, name)
            yield from (Reference(source, target, SUB_PATH, str(k), is_optional) for k in keys)


@cache
def _paths(kind: GroupKind, to: GroupKind | None) -> _Step | None:
    root = _Step()
    for need in REFERRERS.get(kind, ()):
        if to is None or _may_name(need, to):
            *steps, last = need.steps()
            node = root
            for step in steps:
                node = node.below.setdefault(step, _Step())
            node.needs.append((last, need))
    return root if root.below or root.needs else None


def _may_name(need: Need, to: GroupKind) -> bool:
    if need.target == ANY:
        return "." in to[0]
    usual = group_kind(need.target)
    if usual == to or need.read or not need.path.endswith(_TYPED):
        return usual == to
    if to[0] == "":
        return usual[1] in _CONFIGURATION and to[1] in _CONFIGURATION
    return to[0] == usual[0] or "." in to[0]


def _walk(node: _Step, value: Json, source: Address, found: list[Reference]) -> None:
    if isinstance(value, list):
        if each := node.below.get("*"):
            for item in value:
                _walk(each, item, source, found)
    elif isinstance(value, dict) and value.get("weight") != 0:  # Such a backend gets no traffic.
        for key, need in node.needs:
            if isinstance(name := value.get(key), str) and name:
                _add(need, name, value, source, found)
        for key, below in node.below.items():
            if key in value:
                _walk(below, value[key], source, found)


def _add(need: Need, name: str, holder: Object, source: Address, found: list[Reference]) -> None:
    group, kind = _usual_target(need.target)
    if "kind" in holder:
        kind = str(holder["kind"])
        if written := holder.get("apiVersion"):
            group = group_of(str(written))
        group = str(holder.get("apiGroup") or holder.get("group") or group)
    namespace = None if _is_cluster_scoped(kind) else holder.get("namespace") or source.namespace
    if need.form == "path" and "/" in name:
        namespace, _, name = name.partition("/")
    elif need.form == "host" and "." in name:
        if not (host := _SERVICE_HOST.fullmatch(name)):
            return
        name, namespace = host.groups()
    target = Address(group, kind, namespace and str(namespace), name)
    is_optional = holder.get("optional") is True
    if need.parts in holder:
        parts = [holder[need.parts]]
    else:
        parts = [part for path in need.parts.split() for part in values_at(holder, path)]
    for part in parts or (need.default_part,):
        found.append(Reference(source, target, need, str(part) if part else None, is_optional))


_usual_target: Final = cache(group_kind)


def _is_cluster_scoped(kind: str) -> bool:
    if kind.startswith("Cluster"):
        return kind not in ("Cluster", "ClusterClass", "ClusterResourceSet")
    return kind in CLUSTER_SCOPED
