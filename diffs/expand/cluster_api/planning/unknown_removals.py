"""Reports fields that a manifest omits, when the snapshot does not say who owns those fields.

The plan keeps such fields. If losing a field would replace or delete machines, the plan cannot
claim "no change", so it reports the outcome as unknown.
"""

from collections.abc import Iterator

from diffs.compare.fields import field_changes
from diffs.expand.cluster_api.api.conversion import kubeadm_path, to_hub
from diffs.expand.cluster_api.api.defaults import kubeadm_meaning
from diffs.expand.cluster_api.api.fields import annotations_of, keys, without_empties
from diffs.expand.cluster_api.planning.fleet_index import FleetIndex
from diffs.expand.cluster_api.topology.inputs import class_address, named, values_by_name
from diffs.expand.cluster_api.topology.variables import VARIABLES, schema_of
from diffs.expand.world import World
from diffs.model.diagnostic import Diagnostic
from diffs.model.paths import Path, describe
from diffs.model.resource import LAST_APPLIED, Address, Resource
from diffs.model.values import Object, dig
from diffs.model.wording import some_of

# No webhook or controller adds fields here, except for defaults inside a variable's value.
_WRITTEN_BY_USERS = {
    "Cluster": ("spec.topology.controlPlane", "spec.topology.workers"),
    "ClusterClass": ("spec.patches", "spec.workers"),
    "MachineDeployment": ("spec.template.spec.failureDomain",),
}


def unknown_removals(fleet: FleetIndex, manifest: Resource) -> list[Diagnostic]:
    if not _lacks_owners(fleet.world, manifest.address):
        return []
    change, after = fleet.world.change(manifest.address), fleet.world.after.get(manifest.address)
    if after is None or change is None or change.action == "rejected":
        return []
    sent, kept = to_hub(manifest.body), to_hub(after.body)
    paths = [*_dropped_fields(sent, kept), *_dropped_variables(fleet, sent, kept)]
    if not paths:
        return []
    message = (
        f"The manifest lacks {some_of(list(map(describe, paths)))}, and the snapshot does not show "
        "whether the apply removes those fields, which could replace or delete machines. "
        "Export the snapshot with --show-managed-fields, or give the previous files as a base."
    )
    return [Diagnostic.about(manifest, "error", "unknown-removal", message)]


def _lacks_owners(world: World, address: Address) -> bool:
    if world.baseline_kind != "snapshot" or (world.base and address in world.base):
        return False
    stored = world.before.get(address)
    return stored is not None and not (
        stored.metadata.get("managedFields") or LAST_APPLIED in annotations_of(stored.body)
    )


def _dropped_fields(sent: Object, kept: Object) -> Iterator[Path]:
    # The bootstrap provider fills in a KubeadmConfig, but not a template or a control plane.
    config = None if kept["kind"] == "KubeadmConfig" else kubeadm_path(kept)
    for path in [config] if config else map(keys, _WRITTEN_BY_USERS.get(kept["kind"], ())):
        meaning = kubeadm_meaning if config else without_empties
        sides = [without_empties({path[-1]: meaning(dig(body, *path))}) for body in (sent, kept)]
        for found in field_changes(*sides):
            if found.op == "add" and "value" not in found.path:
                yield (*path[:-1], *found.path)


def _dropped_variables(fleet: FleetIndex, sent: Object, kept: Object) -> Iterator[Path]:
    """Yield the omitted variables. Skip any with a default, which no manifest may ever have set."""
    address = class_address(kept) if kept["kind"] == "Cluster" else None
    layout = fleet.old_class(address) if address else None
    definitions = layout.variables.definitions if layout else {}
    listed = values_by_name(dig(sent, *VARIABLES))
    for name in values_by_name(dig(kept, *VARIABLES)):
        if name in definitions.keys() - listed and "default" not in schema_of(definitions[name]):
            yield (*VARIABLES, named(name))
