"""Extracts connection details, and builds the connection Secret of a v2 composite."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from diffs.expand.crossplane.functions.run import PipelineRun
from diffs.expand.crossplane.patching import fieldpath
from diffs.expand.crossplane.patching.patch import Patch, PatchSource
from diffs.expand.crossplane.patching.strings import to_base64, to_json
from diffs.expand.crossplane.values.errors import CompositionError, PatchError
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import MARKER, tagged
from diffs.load.excerpt import Excerpt
from diffs.model.values import Object, as_map, dig

_SOURCES: Final = {
    "FromValue": "value",
    "FromConnectionSecretKey": "fromConnectionSecretKey",
    "FromFieldPath": "fromFieldPath",
}
SHAPE: Final = {"name": str, "type": str} | dict.fromkeys(_SOURCES.values(), str)


def validate(detail: Excerpt, label: str) -> None:
    kind = detail["type"].value
    if kind not in _SOURCES:
        raise detail.error(f"{label}: a connection detail's type must be {', '.join(_SOURCES)}")
    if not detail["name"].value or detail[_SOURCES[kind]].value is None:
        raise detail.error(f"{label}: a {kind} connection detail needs name and {_SOURCES[kind]}")


def extract(run: PipelineRun, resource: Object, details: list[Object]) -> Iterator[tuple[str, str]]:
    """Yields each detail's name and base64 value. Skips details whose source is missing."""
    for detail in details:
        source = detail[_SOURCES[detail["type"]]]
        with suppress(PatchError):
            if detail["type"] == "FromConnectionSecretKey":
                data = run.lookup.connection_details(resource)
                yield detail["name"], fieldpath.read(data, (source,))
                continue
            if detail["type"] == "FromFieldPath":
                source = fieldpath.read(resource, fieldpath.parse(source))
            text = source if isinstance(source, str) else to_json(source)
            yield detail["name"], tagged(text) if MARKER in text else to_base64(text)


def compose_secret(run: PipelineRun, settings: Excerpt, patches: tuple[Patch, ...]) -> None:
    metadata = as_map(run.xr.body.get("metadata"))
    written = as_map(dig(run.xr.body, "spec", "writeConnectionSecretToRef")) or {
        key: settings[key].value for key in ("name", "namespace") if settings[key].value
    }
    default = {"name": f"{metadata.get('name')}-connection", "namespace": metadata.get("namespace")}
    reference = Traced(dict(written or default))
    for index, patch in enumerate(patches):
        try:
            patch.apply(PatchSource(run.xr, False, run.generated_names), reference, run.budget)
        except PatchError as error:
            if patch.required or patch.combine is not None:
                place = f"writeConnectionSecretToRef, patch at index {index}"
                raise CompositionError(f"{place}: {error}", patch.cause) from None
    body = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {k: v for k in ("name", "namespace") if (v := reference.body.get(k))},
        "type": "connection.crossplane.io/v1alpha1",
        "data": dict(run.connection_details),
    }
    key = f"{metadata.get('name')}-connection-secret"
    secrets = [("data", name) for name in run.connection_details]
    run.desired[key] = Traced(body, lambda _: settings.causes(), secrets)
    run.ready[key] = True
