"""Amends the change to a submitted object with what Cluster API's webhooks would do."""

import re
from dataclasses import replace

from diffs.compare.changes import describe_change
from diffs.expand.cluster_api.api.conversion import moves_of
from diffs.expand.cluster_api.api.defaults import same_spec
from diffs.expand.cluster_api.api.fields import version_of
from diffs.expand.cluster_api.api.machines import is_machine_group
from diffs.expand.cluster_api.api.names import V1BETA1, V1BETA2
from diffs.expand.cluster_api.planning.fleet_index import FleetIndex
from diffs.expand.cluster_api.planning.replicas import replica_warnings
from diffs.expand.cluster_api.planning.secrets import protect, scrubbed, secrets_in
from diffs.expand.cluster_api.planning.unknown_removals import unknown_removals
from diffs.expand.world import World
from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic
from diffs.model.findings import Findings
from diffs.model.outcome import Outcome
from diffs.model.paths import leaves
from diffs.model.resource import Address, Resource, without_server_fields
from diffs.model.values import canonical

# Ignition fills in ${COREOS_*} on the node; clusterctl leaves those alone.
_PLACEHOLDER = re.compile(r"(?<!\$)\$\{(?!COREOS_)([A-Z][A-Z0-9_]*)(?:[}:=/,^-])")


def amend_submitted(fleet: FleetIndex, address: Address, refusal: str | None) -> Findings:
    """Amend one object's change and hide its secrets. `refusal` is a webhook's rejection."""
    world = fleet.world
    change, original = fleet.change(address), world.change(address)
    manifest = world.submitted.get(address)
    if change is None:
        return Findings()
    findings = Findings(secrets=scrubbed(secrets_in(manifest.body if manifest else None)))
    if refusal:
        change = _refused(change, manifest, refusal)
        place = manifest.origin if manifest else change.origin
        message = f"The {address.kind} webhook would refuse this: {refusal}"
        findings.diagnostics.append(
            Diagnostic("error", "rejected", message, str(address), place.file, place.line)
        )
    elif manifest and _only_spelling_differs(world, manifest, change):
        change = describe_change(
            manifest, Outcome(change.before, change.before, change.fidelity)
        ).changes[0]
    protected = replace(change)
    findings.secrets |= protect(protected)
    if change is not original or protected.sensitive != change.sensitive:
        findings.changes.append(protected)
    if manifest:
        findings.diagnostics += _placeholders(manifest)
        findings.diagnostics += (
            replica_warnings(manifest, change) if is_machine_group(address) else ()
        )
        findings.diagnostics += () if refusal else unknown_removals(fleet, manifest)
    return findings


def _refused(change: Change, manifest: Resource | None, refusal: str) -> Change:
    if manifest and change.action == "unchanged":
        body = without_server_fields(manifest.body)
        change = replace(change, before=body, after=body, patch={})
    change = replace(change, has_changes=False, has_spec_changes=False, has_content_changes=False)
    return replace(change, action="rejected", error=refusal)


def _only_spelling_differs(world: World, manifest: Resource, change: Change) -> bool:
    """Tell whether a v1beta1 manifest converts to the very v1beta2 object that is stored."""
    if change.action != "update" or change.after is None or version_of(change.after) != V1BETA1:
        return False
    stored = world.before.get(manifest.address)
    if stored is None or version_of(stored.body) != V1BETA2 or moves_of(stored.body) is None:
        return False
    return all(edit.path[0] == "spec" for edit in change.fields) and same_spec(
        stored.body, change.after
    )


def _placeholders(manifest: Resource) -> list[Diagnostic]:
    if b"${" not in canonical(manifest.body):
        return []
    found = {
        name: path
        for path, value in reversed(list(leaves(manifest.body)))
        for name in _PLACEHOLDER.findall(value if isinstance(value, str) else "")
    }
    if not found:
        return []
    listed = ", ".join(f"${{{name}}}" for name in sorted(found))
    message = (
        f"Unfilled placeholders are planned as plain text: {listed}. "
        "Unless a shell on the machine is to expand them, run `clusterctl generate yaml` first."
    )
    place = next(iter(manifest.explain(list(found.values())[-1])), manifest.origin)
    return [
        Diagnostic(
            "warning", "unfilled-variable", message, str(manifest.address), place.file, place.line
        )
    ]
