"""Documents to Resources."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from diffs.load.documents import UNRENDERED, Document
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError
from diffs.model.lazy_regex import lazy
from diffs.model.paths import Path
from diffs.model.producers import role_of
from diffs.model.provenance import Cause, Origin, UnpatchedExplainer
from diffs.model.resource import Resource, group_of
from diffs.model.values import Json, as_map

_HELM_ACTION = lazy(r'\{\{-?\s*(\.Values|\.Release|\.Chart|include ")')
_DEFINE_ACTION = lazy(r'\{\{-?\s*(define|block)\s+\\?"')
# These look like objects, but configure a tool and are never sent to a cluster.
_TOOL_GROUPS = frozenset(
    {"kind.x-k8s.io", "kubeadm.k8s.io", "audit.k8s.io", "skaffold", "k3d.io", "eksctl.io"}
    | {"backstage.io", "scaffolder.backstage.io", "deploy.cloud.google.com", "tanka.dev"}
)
_TOOL_KINDS = (("", "Config"), ("clusterctl.cluster.x-k8s.io", "Metadata"))


@dataclass(slots=True, eq=False)
class _WrittenAt(UnpatchedExplainer):
    """Explains a field by its line."""

    file: str
    document: Document
    prefix: Path

    def __call__(self, path: Path) -> Sequence[Cause]:
        return (Cause(self.file, self.document.line_of(self.prefix + path)),)


def looks_like_manifest(value: Json) -> bool:
    """Tell whether a document is meant as a Kubernetes object, valid or not."""
    if isinstance(value, list):
        return any(isinstance(item, dict) and looks_like_manifest(item) for item in value)
    if not isinstance(value, dict) or is_for_a_tool(value):
        return False
    keys = {key.lower() for key in value}
    return len(keys & {"apiversion", "kind", "metadata"}) >= 2


def is_for_a_tool(value: Json) -> bool:
    body = as_map(value)
    group = group_of(str(body.get("apiVersion")))
    is_known_kind = (group, body.get("kind")) in _TOOL_KINDS
    # No Kubernetes kind has a slash, as `ksonnet.io/app` does.
    is_known_kind |= "/" in str(body.get("kind")) and "metadata" not in body
    return is_known_kind or group in _TOOL_GROUPS or group.endswith(".config.k8s.io")


def resources_in(documents: Iterable[Document], file: str) -> Iterator[Resource]:
    for document in documents:
        yield from _unpack(document.value, (), document, file)


def _unpack(value: Json, path: Path, document: Document, file: str) -> Iterator[Resource]:
    if isinstance(value, list) and not path:
        for index, item in enumerate(value):
            yield from _unpack(item, (index,), document, file)
    elif _is_list(value):
        # The API server leaves the type off the items of a typed list such as PodList.
        implied = {"apiVersion": value.get("apiVersion"), "kind": value["kind"][: -len("List")]}
        for index, item in enumerate(value["items"] or ()):
            typed = implied["kind"] and isinstance(item, dict) and "kind" not in item
            item_path = (*path, "items", index)
            yield from _unpack(implied | item if typed else item, item_path, document, file)
    else:
        line = document.line_of_item(path) if path else document.line
        if fault := _fault(value):
            raise InputError(fault, file, line)
        yield Resource(value, Origin("input", file, line), _WrittenAt(file, document, path))


def _is_list(value: Json) -> bool:
    return (
        isinstance(value, dict)
        and str(value.get("kind")).endswith("List")
        and isinstance(value.get("items", False), list | None)
    )


def _fault(value: Json) -> str | None:
    if not isinstance(value, dict):
        return "this is not a Kubernetes object: expected a map with apiVersion, kind and metadata"
    for key in ("apiVersion", "kind"):
        if not value.get(key) or not isinstance(value[key], str):
            return f"the object has no {key}" if not value.get(key) else f"{key} must be text"
    metadata = as_map(value.get("metadata"))
    for key in ("name", "generateName", "namespace"):
        text = metadata.get(key)
        if text is None:
            continue
        if not isinstance(text, str):
            return f"metadata.{key} of the {value['kind']} must be text; quote it"
        if "{{" in text:
            return f"metadata.{key} holds {UNRENDERED}"
    # A derived object in a hand-written snapshot needs no name. Planning refuses one elsewhere.
    is_named = metadata.get("name") or metadata.get("generateName")
    if not is_named and not role_of(as_map(metadata.get("annotations"))):
        return f"the {value['kind']} has no metadata.name"
    return None


def _helm_action(text: str) -> re.Match[str] | None:
    """Finds a Helm action. An object that defines templates holds them for a controller to run."""
    return None if _DEFINE_ACTION.search(text) else _HELM_ACTION.search(text)


def warnings_in(documents: Iterable[Document], file: str) -> Iterator[Diagnostic]:
    """Warn of likely mistakes that kubectl accepts silently, such as a duplicate key."""
    for document in documents:
        for key, line in document.duplicate_keys:
            message = f"Duplicate key {key!r}: the last value wins, as in kubectl."
            yield Diagnostic("warning", "duplicate-key", message, None, file, line)
        if "{{" in document.text and (action := _helm_action(document.text)):
            message = "This looks like an unrendered Helm template. It is planned as plain text."
            line = document.line_at(action.start())
            yield Diagnostic("warning", "unrendered-template", message, None, file, line)
        if (offset := document.text.find("\ufffd")) >= 0:
            message = "A character here was not saved as UTF-8. It becomes \ufffd, as in kubectl."
            yield Diagnostic("warning", "not-utf-8", message, None, file, document.line_at(offset))
