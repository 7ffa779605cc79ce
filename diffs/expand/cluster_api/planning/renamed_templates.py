"""Pairs a new template with the deleted one whose role it takes, in a class or a machine group."""

from collections.abc import Iterable, Iterator

from diffs.expand.cluster_api.api.machines import bootstrap_of, infrastructure_of, is_machine_group
from diffs.expand.cluster_api.topology.inputs import ClassLayout, is_class
from diffs.expand.world import World
from diffs.model.resource import Address, Resource


def renamed_templates(world: World, stored: Iterable[Resource]) -> dict[Address, Address]:
    """Map each renamed template to its old address.

    A template stays a deletion if a submitted object, or one of the `stored` classes and groups,
    still refers to it.
    """
    deleted = {address for address in world.deleted if address.kind.endswith("Template")}
    if not deleted or world.base is None:
        return {}
    renamed: dict[Address, Address] = {}
    untouched = (
        r for r in stored if r.address not in world.submitted and not world.is_edited(r.address)
    )
    still_used = {template for holder in untouched for _, template in _templates(holder)}
    for address, manifest in world.submitted.by_address.items():
        references = dict(_templates(manifest))
        still_used.update(references.values())
        earlier = world.base.get(address)
        for role, old in _templates(earlier) if earlier else ():
            new = references.get(role)
            if new and old in deleted and old._replace(name=new.name) == new:
                renamed.setdefault(new, old)
    return {new: old for new, old in renamed.items() if old not in still_used}


def _templates(holder: Resource) -> Iterator[tuple[object, Address]]:
    """Yield each template that an object refers to, with the role that it has there."""
    if is_class(holder.address):
        for role, parts in ClassLayout(holder.body, holder).references.items():
            yield from (((role, part), found.address) for part, found in parts.items())
    elif is_machine_group(holder.address):
        for target_of in (infrastructure_of, bootstrap_of):
            if target := target_of(holder.body):
                yield target_of, target
