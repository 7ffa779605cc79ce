"""Builds the CRDs that Crossplane installs: its own, and one or two for each XRD."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from diffs.expand.crossplane.api.labels import GROUP
from diffs.expand.crossplane.api.xrd import OPEN, CompositeDefinition
from diffs.expand.crossplane.controller.catalog import CompositionCatalog
from diffs.model.errors import UnreadableError
from diffs.model.values import Object

_CLUSTER_SCOPED: Final = {
    GROUP: (
        "CompositeResourceDefinition",
        "Composition",
        "CompositionRevision",
        "EnvironmentConfig",
        "Usage",
    ),
    "pkg.crossplane.io": (
        "Configuration",
        "ControllerConfig",
        "DeploymentRuntimeConfig",
        "Function",
        "ImageConfig",
        "Provider",
    ),
}


def _with(**properties: Object) -> Object:
    return OPEN | {"properties": properties}


def _list_of(**properties: Object) -> Object:
    return {"type": "array", "items": _with(**properties)}


def _text(default: str) -> Object:
    return {"type": "string", "default": default}


# The defaults that the API server writes inside a Composition's lists. Without them, a submitted
# Composition would always seem to differ from the stored Composition.
_PATCHES: Final = _list_of(
    type=_text("FromCompositeFieldPath"),
    transforms=_list_of(
        string=_with(type=_text("Format")),
        math=_with(type=_text("Multiply")),
        match=_with(fallbackTo=_text("Value"), patterns=_list_of(type=_text("literal"))),
    ),
)
_READY: Final = {"type": "MatchCondition", "matchCondition": {"status": "True", "type": "Ready"}}
_COMPOSITION: Final = _with(
    spec=_with(
        patchSets=_list_of(patches=_PATCHES),
        resources=_list_of(patches=_PATCHES, readinessChecks=_list_of() | {"default": [_READY]}),
    )
)


def implied_crds(catalog: CompositionCatalog) -> Iterator[Object]:
    for group, kinds in _CLUSTER_SCOPED.items():
        for kind in kinds:
            versions = [_version("v1", _COMPOSITION)] if kind == "Composition" else []
            yield _crd(group, kind, False, versions)
    for definition in catalog.definitions():
        if definition.xrd is None:
            # Without an XRD, only the composites themselves show whether the kind is namespaced.
            with suppress(UnreadableError):
                composites = catalog.of_kind(definition.group, definition.kind)
                namespaced = any(composite.namespace for composite in composites)
                yield _crd(definition.group, definition.kind, namespaced, [])
        else:
            yield from _defined_by(definition)


def _defined_by(definition: CompositeDefinition) -> Iterator[Object]:
    kinds = [(definition.kind, False)]
    if definition.claim_kind:
        kinds.append((definition.claim_kind, True))
    for kind, is_claim in kinds:
        versions = [
            _version(str(v.get("name")), definition.schema(str(v.get("name")), is_claim))
            | {"served": v.get("served")}
            for v in definition.versions
        ]
        namespaced = is_claim or definition.scope == "Namespaced"
        conversion = definition.setting("conversion", "strategy") or "None"
        yield _crd(definition.group, kind, namespaced, versions, conversion)


def _version(name: str, schema: Object) -> Object:
    return {"name": name, "schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}}}


def _crd(
    group: str, kind: str, namespaced: bool, versions: list[Object], conversion: str = "None"
) -> Object:
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}.{group}"},
        "spec": {
            "group": group,
            "names": {"kind": kind},
            "scope": "Namespaced" if namespaced else "Cluster",
            "conversion": {"strategy": conversion},
            "versions": versions,
        },
    }
