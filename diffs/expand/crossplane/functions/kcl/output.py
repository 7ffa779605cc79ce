"""Turn what a KCL program prints into the function's response, as each `target` does."""

from collections.abc import Iterator
from typing import Final

from diffs.expand.crossplane.functions.opaque.calls import FunctionFailedError
from diffs.expand.crossplane.patching import fieldpath
from diffs.expand.crossplane.values.errors import PatchError
from diffs.model.values import Json, Object, as_list, as_map, clone, dig

_NAME: Final = "krm.kcl.dev/composition-resource-name"
_READY: Final = "krm.kcl.dev/ready"
_META: Final = "meta.krm.kcl.dev/v1alpha1"
READINESS: Final = {"True": "READY_TRUE", "False": "READY_FALSE", "Unspecified": None}
# By kind: the response's field, and the keys of a requirement's name and namespace.
_REQUIREMENTS: Final = {
    "ExtraResources": ("extraResources", "matchName", "matchNamespace"),
    "RequiredResources": ("resources", "name", "namespace"),
}
_RESERVED_CONDITIONS: Final = ("Ready", "Synced", "Healthy")
_NOT_PATCHED: Final = ("apiVersion", "kind", "metadata.name")


class KclOutput:
    def __init__(self, request: Object) -> None:
        self._xr = request["observed"]["composite"]["resource"]
        desired = clone(request["desired"])
        self._composite: Object = desired.setdefault("composite", {})
        self._composite.setdefault("resource", {})
        self._resources: Object = desired.setdefault("resources", {})
        self._named: set[str] = set()
        self._context: Object = {}
        self._response = {"desired": desired, "context": request["context"], "requirements": {}}

    def response(self, documents: list[Json], spec: Object) -> Object:
        target, items = spec.get("target"), _items(documents)
        if target == "PatchResources":
            self._resources |= {
                r["name"]: {"resource": clone(r["base"])} for r in spec["resources"]
            }
        for item in items:
            if target == "XR":
                _set_leaves(item, self._composite["resource"], ())
            elif target in ("PatchDesired", "PatchResources"):
                self._patch(item)
            elif target == "Resources":
                name = self._new_name(item)
                earlier = as_map(dig(self._resources, name, "resource"))
                self._resources[name] = {"resource": earlier | item}
            else:
                self._by_kind(item)
        for entry in self._resources.values():
            if (ready := _annotations(entry["resource"]).pop(_READY, None)) is not None:
                if ready not in READINESS:
                    raise FunctionFailedError(f"{_READY} must be True, False or Unspecified")
                entry["ready"] = READINESS[ready]
        return self._response | {"context": _merged(self._response["context"], self._context)}

    def _patch(self, item: Object) -> None:
        if (name := _name(item)) not in self._resources:
            raise FunctionFailedError(f'it patches "{name}", which is not a desired resource')
        _set_leaves(item, self._resources[name]["resource"], _NOT_PATCHED)

    def _new_name(self, item: Object) -> str:
        if (name := _name(item)) in self._named:
            message = f'several resources are named "{name}"; set metadata.name or {_NAME}'
            raise FunctionFailedError(message)
        self._named.add(name)
        return name

    def _by_kind(self, item: Object) -> None:
        if all(item.get(key) == self._xr[key] for key in ("apiVersion", "kind")):
            composite = self._composite["resource"]
            composite["status"] = _merged(
                as_map(composite.get("status")), as_map(item.get("status"))
            )
        elif item.get("apiVersion") == _META:
            self._follow_instruction(str(item.get("kind")), item)
        else:
            self._resources[self._new_name(item)] = {"resource": item}

    def _follow_instruction(self, kind: str, item: Object) -> None:
        if kind == "CompositeConnectionDetails":
            self._composite.setdefault("connectionDetails", {}).update(as_map(item.get("data")))
        elif kind == "Context":
            self._context |= as_map(item.get("data"))
        elif kind in _REQUIREMENTS:
            self._require(as_map(item.get("requirements")), *_REQUIREMENTS[kind])
        elif kind == "Conditions":
            types = (dig(entry, "condition", "type") for entry in as_list(item.get("conditions")))
            if reserved := next((one for one in types if one in _RESERVED_CONDITIONS), None):
                raise FunctionFailedError(f"it sets the condition {reserved}, which is reserved")
        elif kind == "Events":
            self._response["results"] = list(_results(as_list(item.get("events"))))
        else:
            raise FunctionFailedError(f"{kind} is not a kind of {_META}")

    def _require(self, wanted: Object, field: str, name_key: str, namespace_key: str) -> None:
        known = self._response["requirements"].setdefault(field, {})
        for key, written in wanted.items():
            if key in known:
                raise FunctionFailedError(f'it asks twice for the resources "{key}"')
            known[key] = {
                "apiVersion": dig(written, "apiVersion"),
                "kind": dig(written, "kind"),
                "matchName": dig(written, name_key),
                "matchLabels": {"labels": dig(written, "matchLabels")},
                "namespace": dig(written, namespace_key),
            }


def _items(documents: list[Json]) -> list[Object]:
    """Take `items` from a single document. Without it, each document is a resource."""
    items = documents
    if len(documents) == 1 and "items" in as_map(documents[0]):
        items = documents[0]["items"] if documents[0]["items"] is not None else []
    if not isinstance(items, list) or not all(isinstance(one, dict | None) for one in items):
        raise FunctionFailedError("`items` must be a list of resources")
    return list(filter(None, items))


def _annotations(item: Object) -> Object:
    """Give none if any is not text, as Kubernetes' own accessor does."""
    found = as_map(dig(item, "metadata", "annotations"))
    return found if all(isinstance(value, str | None) for value in found.values()) else {}


def _name(item: Object) -> str:
    name = _annotations(item).pop(_NAME, dig(item, "metadata", "name"))
    return name if isinstance(name, str) else ""


def _results(events: list[Json]) -> Iterator[Object]:
    for event in events:
        severity = dig(event, "event", "type") or "Normal"
        if severity not in ("Normal", "Warning"):
            raise FunctionFailedError("an event's type must be Normal or Warning")
        yield {
            "severity": f"SEVERITY_{severity.upper()}",
            "message": dig(event, "event", "message"),
        }


def _merged(old: Json, new: Json) -> Json:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _set_leaves(value: Json, target: Object, skipped: tuple[str, ...], path: str = "") -> None:
    """Write through field paths as the function does, which splits any other key at its dots."""
    if isinstance(value, dict):
        is_bracketed = path.endswith((".metadata.annotations", ".metadata.labels"))
        for key, child in value.items():
            _set_leaves(child, target, skipped, path + (f"[{key}]" if is_bracketed else f".{key}"))
    elif isinstance(value, list):
        for index, child in enumerate(value):
            _set_leaves(child, target, skipped, f"{path}[{index}]")
    elif path[1:] not in skipped:
        try:
            fieldpath.write(target, fieldpath.parse(path[1:]), value)
        except PatchError as error:
            raise FunctionFailedError(f"it cannot set {path[1:]}: {error}") from None
