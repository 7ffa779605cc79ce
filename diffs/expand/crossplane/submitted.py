"""Submitted objects that no composite's plan covers: Compositions and lone managed resources."""

from collections.abc import Iterator
from dataclasses import replace

from diffs.expand.crossplane.catalog import composed_kind
from diffs.expand.crossplane.errors import CompositionError
from diffs.expand.crossplane.fleet import Fleet
from diffs.expand.crossplane.labels import GROUP
from diffs.expand.crossplane.managed import is_managed, note_external_effects
from diffs.model.diagnostic import Diagnostic
from diffs.model.findings import Findings
from diffs.model.resource import Resource


def check_submitted(fleet: Fleet, subjects: list[Resource], found: list[Diagnostic]) -> Findings:
    findings = Findings(diagnostics=[*found, *_about_compositions(fleet, subjects)])
    world = fleet.world
    managed = (resource.address for resource in world.submitted if is_managed(resource.body))
    for address in (*managed, *world.deleted):
        change = world.change(address)
        if change is not None and fleet.before.definition(address.group, address.kind) is None:
            noted = replace(change, details=dict(change.details))
            findings.diagnostics += note_external_effects(noted)
            if noted.details != change.details:
                findings.changes.append(noted)
    return findings


def _about_compositions(fleet: Fleet, subjects: list[Resource]) -> Iterator[Diagnostic]:
    for composition in fleet.world.submitted.of_kind(GROUP, "Composition"):
        if composition.address not in fleet.edited:
            continue
        try:
            fleet.after.pipeline(composition)
        except CompositionError as error:
            message = f"Every composite that uses this Composition will fail: {error}."
            where = error.where if error.where.file else composition.origin
            address = str(composition.address)
            yield Diagnostic(
                "error", "composition-invalid", message, address, where.file, where.line
            )
        if not subjects and not fleet.before.complete:
            message = (
                f"No {composed_kind(composition)[1]} that uses this Composition is at hand. Plan "
                "against a cluster or a snapshot of one to see the composites that it affects."
            )
            yield Diagnostic.about(composition, "note", "no-composites", message)
