"""Warn of the objects that an edit leaves without a namespace, which Flux refuses."""

from collections.abc import Iterator
from typing import Final

from diffs.inputs.submission import Submission
from diffs.model.diagnostic import Diagnostic
from diffs.model.resource import Address, Resource
from diffs.planning.catalog import Catalog

_MESSAGE: Final = (
    "has no namespace, so Flux refuses it and stops applying its Kustomization. "
    "Set metadata.namespace, or the Kustomization's targetNamespace."
)


def missing_namespaces(
    desired: Submission, base: Submission | None, catalog: Catalog
) -> Iterator[Diagnostic]:
    found, known = _lacking(desired, catalog), _lacking(base, catalog) if base else {}
    for address, resource in found.items():
        if address not in known:
            message, origin = f"{address} {_MESSAGE}", resource.origin
            yield Diagnostic("warning", "no-namespace", message, None, origin.file, origin.line)


def _lacking(side: Submission, catalog: Catalog) -> dict[Address, Resource]:
    return {
        one.address: one
        for one in side.resources
        if one.applier and one.applier.tool == "flux" and not one.namespace
        if not one.applier.not_applied and catalog.is_namespaced(one.group, one.kind)
    }
