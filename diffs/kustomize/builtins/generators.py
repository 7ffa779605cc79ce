"""Makes ConfigMaps and Secrets, and adds them to a build or merges them into it."""

import base64
from typing import Final, Protocol

from diffs.kustomize.builtins.hasher import Hasher
from diffs.kustomize.builtins.kv import KvLoader
from diffs.kustomize.config.entries import Entry
from diffs.kustomize.resources.collection import Collection, nodes_of
from diffs.kustomize.resources.identity import (
    BUILD_ANNOTATIONS,
    NEEDS_HASH,
    annotate,
    annotation,
    child_map,
    current_id,
    meta_map,
    meta_text,
    remember_id,
    set_meta_map,
)
from diffs.kustomize.resources.nodes import Map, new_map, plain_key, put, scalar, text_of, to_node
from diffs.kustomize.resources.places import StepError
from diffs.model.provenance import Origin
from diffs.model.resource import Resource
from diffs.model.values import as_map

_BASE64_LINE: Final = 70


class ResourceFactory(Protocol):
    """Makes generated objects. `defaults` is the kustomization's `generatorOptions`."""

    def make_config_map(self, entry: Entry, defaults: Entry) -> Resource: ...

    def make_secret(self, entry: Entry, defaults: Entry) -> Resource: ...


def as_resource(body: Map) -> Resource:
    return Resource(body, Origin("input", body.place.sheet.file, body.place.line))


class Factory:
    def __init__(self, pairs: KvLoader) -> None:
        self._pairs = pairs

    def make_config_map(self, entry: Entry, defaults: Entry) -> Resource:
        return as_resource(self._make("ConfigMap", entry, defaults))

    def make_secret(self, entry: Entry, defaults: Entry) -> Resource:
        body = self._make("Secret", entry, defaults)
        body["type"] = entry.text("type") or scalar("Opaque", entry.place)
        child_map(body, "data")
        return as_resource(body)

    def _make(self, kind: str, entry: Entry, defaults: Entry) -> Map:
        body = _blank(kind, entry, defaults)
        seen = set()
        for key, value, place in self._pairs.load(entry):
            if key in seen:
                # A broken env file can turn part of a secret value into a key.
                named = "a key" if kind == "Secret" else f"the key {key}"
                raise StepError(f"{named} is given twice, the second time at {place.cause}")
            seen.add(key)
            try:
                field, text = "data", _base64(value) if kind == "Secret" else value.decode()
            except UnicodeDecodeError:
                field, text = "binaryData", _base64(value)
            data = child_map(body, field)
            data[plain_key(key)] = scalar(text, place, quoted="\n" in text)
        return body


def _blank(kind: str, entry: Entry, defaults: Entry) -> Map:
    body: Map = to_node({"apiVersion": "v1", "kind": kind}, entry.place)
    metadata, options = child_map(body, "metadata"), entry.entry("options")
    for field in ("name", "namespace"):
        if text := entry.text(field) or entry.entry("metadata").text(field):
            put(metadata, field, text)
    if "name" not in metadata:
        raise StepError("a generator needs a name")
    for field in ("labels", "annotations"):
        set_meta_map(body, field, defaults.pairs(field) | options.pairs(field))
    if options.flag("immutable") or defaults.flag("immutable"):
        body["immutable"] = scalar("true", entry.place, "bool")
    hashed = not (options.flag("disableNameSuffixHash") or defaults.flag("disableNameSuffixHash"))
    annotate(body, NEEDS_HASH, "enabled" if hashed else "disabled")
    return body


def _base64(value: bytes) -> str:
    text = base64.b64encode(value).decode()
    if len(text) < _BASE64_LINE:
        return text
    return "".join(f"{text[i : i + _BASE64_LINE]}\n" for i in range(0, len(text), _BASE64_LINE))


def absorb(objects: Collection, generated: Resource, behavior: str) -> Resource:
    """Add a generated object, or merge it into an existing object. Return the resulting object."""
    objects.budget.count_object()
    wanted = current_id(nodes_of(generated), objects.schema)
    found = objects.with_id(wanted)
    if behavior not in ("merge", "replace"):
        if found:
            raise StepError(f"{wanted} exists already; set `behavior` to merge or replace")
        objects.add([generated])
        return generated
    if len(found) != 1:
        count = "several objects match" if found else "no object matches"
        raise StepError(f"cannot {behavior}: {count} {wanted}")
    objects.edit(found, lambda old: _take_over(old, nodes_of(generated), behavior == "merge"))
    found[0].origin = generated.origin
    return found[0]


def _take_over(old: Map, new: Map, keep_data: bool) -> None:
    annotations = meta_map(old, "annotations")
    if annotation(new, NEEDS_HASH) != "enabled":
        annotations.pop(NEEDS_HASH, None)
    own = {k: v for k, v in meta_map(new, "annotations").items() if k not in BUILD_ANNOTATIONS}
    set_meta_map(new, "annotations", annotations | own)
    set_meta_map(new, "labels", meta_map(old, "labels") | meta_map(new, "labels"))
    new["metadata"].pop("namespace", None)
    for field in ("name", "namespace"):
        if meta_text(old, field):
            new["metadata"][field] = old["metadata"][field]
    for field in ("data", "binaryData") if keep_data else ():
        values = {**as_map(old.get(field)), **new.pop(field, {})}
        if values:
            items = [(plain_key(k), scalar(text_of(v), v.place)) for k, v in values.items()]
            new[field] = new_map(new.place, items)
    old.clear()
    old.update(new)


def add_hashes(objects: Collection, hasher: Hasher) -> None:
    def change(body: Map) -> None:
        suffix, name = hasher(body), body["metadata"]["name"]
        remember_id(body, objects.schema)
        place = body["kind"].place
        body["metadata"]["name"] = scalar(f"{name}-{suffix}", place, basis=(name,))

    for resource in objects:
        body = nodes_of(resource)
        if annotation(body, NEEDS_HASH) == "enabled" and (name := meta_text(body, "name")):
            resource.unhashed_name = str(name)
            objects.edit([resource], change)
