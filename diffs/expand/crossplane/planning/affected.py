"""The claims and composites that a plan must look at: its blast radius."""

from collections.abc import Collection, Iterator
from typing import Final

from diffs.expand.crossplane.api.xrd import Definition
from diffs.expand.crossplane.controller.composite import MAX_DEPTH
from diffs.expand.crossplane.controller.observed import address_in, claim_of, controller_of
from diffs.expand.crossplane.planning.edits import Fleet
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address, Resource
from diffs.model.values import Json, as_list, as_map, dig

NO_DEFINITION: Final = "its XRD is in neither the input nor the baseline"
_OWN_FIELDS: Final = frozenset(
    {
        "compositeDeletePolicy",
        "compositionRef",
        "compositionRevisionRef",
        "compositionSelector",
        "compositionUpdatePolicy",
    }
)


def has_own_fields(body: Json) -> bool:
    """Whether it has a field that only claims and composites have."""
    spec = as_map(dig(body, "spec"))
    return not _OWN_FIELDS.isdisjoint(spec.keys() | as_map(spec.get("crossplane")).keys())


def _is_subject(resource: Resource, fleet: Fleet) -> bool:
    group, kind = resource.group, resource.kind
    if "." not in group:
        return False
    if fleet.after.definition(group, kind) or fleet.before.definition(group, kind):
        return True
    # By convention a claim's kind is its composite's without the X.
    composite = fleet.after.definition(group, f"X{kind}")
    if (composite is not None and composite.xrd is None) or has_own_fields(resource.body):
        return True
    # One from Git may have none of these fields, but Crossplane writes them into the stored one.
    is_snapshot = fleet.world.baseline_kind == "snapshot"
    try:
        stored = fleet.world.before.get(resource.address) if is_snapshot else None
    except UnreadableError:
        return False
    return stored is not None and has_own_fields(stored.body)


def _submitted_subjects(fleet: Fleet) -> Iterator[Resource]:
    world = fleet.world
    deleted = filter(None, (world.base.get(address) for address in world.deleted if world.base))
    return (resource for resource in (*world.submitted, *deleted) if _is_subject(resource, fleet))


def find_subjects(fleet: Fleet, diagnostics: list[Diagnostic]) -> list[Resource]:
    """One that is planned as part of another, its claim or its parent, is left out."""
    submitted = {resource.address: resource for resource in _submitted_subjects(fleet)}
    reached: dict[Address, Resource] = {}
    if not fleet.from_base and (fleet.edited or fleet.reached or _deletes_a_namespace(fleet)):
        for definition in _stored_definitions(fleet):
            try:
                found = (_outermost(resource, fleet) for resource in _reached(definition, fleet))
                reached |= {resource.address: resource for resource in found}
            except UnreadableError as error:
                message = f"The {definition.kind} composites cannot be listed: {error}"
                diagnostics.append(Diagnostic("error", "unknown-composites", message))
    planned = submitted | reached
    bound = {bound_composite(resource, fleet) for resource in planned.values() if reached}
    others = (
        resource
        for address, resource in reached.items()
        if address not in submitted
        and address not in bound
        and not any(a in planned or a in bound for a in _ancestors(resource, fleet))
    )
    return [*submitted.values(), *others]


def _deletes_a_namespace(fleet: Fleet) -> bool:
    return any(address.kind == "Namespace" for address in fleet.after.deleted)


def _stored_definitions(fleet: Fleet) -> Iterator[Definition]:
    both = (*fleet.before.definitions(), *fleet.after.definitions())
    return iter({(found.group, found.kind): found for found in both}.values())


def _reached(definition: Definition, fleet: Fleet) -> Iterator[Resource]:
    kind = definition.group, definition.kind
    earlier = fleet.before.definition(*kind)
    xrds = (found.xrd for found in (definition, earlier) if found and found.xrd)
    redefined = any(xrd.address in fleet.edited for xrd in xrds)
    names, stored = fleet.reached.get(kind, {}), fleet.world.before
    is_reached = bool(names) or redefined or fleet.may_read_edits(None)
    may_be_swept = _deletes_a_namespace(fleet)
    if is_reached or (may_be_swept and definition.scope == "Namespaced"):
        for resource in stored.of_kind(*kind, definition.api_version):
            if redefined or fleet.sweeps_away(resource.address) or _uses(resource, names, fleet):
                yield resource
    if definition.claim_kind and (names or redefined or may_be_swept):
        for claim in stored.of_kind(definition.group, definition.claim_kind):
            # A claim that has no composite yet may be waiting for this very edit.
            is_waiting = (names or redefined) and not _exists(bound_composite(claim, fleet), fleet)
            if is_waiting or fleet.sweeps_away(claim.address):
                yield claim


def _uses(composite: Resource, names: Collection[str], fleet: Fleet) -> bool:
    """Whether it may use one of these Compositions, or one that is not at hand and is reached."""
    used = _setting(composite, "compositionRef", "name")
    if not isinstance(used, str):
        return bool(names)
    return used in names or (fleet.may_read_edits(None) and used not in fleet.after.compositions)


def _exists(address: Address | None, fleet: Fleet) -> bool:
    return address is not None and fleet.world.before.get(address) is not None


def bound_composite(claim: Resource, fleet: Fleet) -> Address | None:
    """A claim from Git does not name its composite, but its stored self does."""
    definition = fleet.before.definition(claim.group, claim.kind)
    if definition is None or definition.kind == claim.kind:
        return None
    for version in (claim, fleet.world.before.get(claim.address)):
        if version and isinstance(name := dig(version.body, "spec", "resourceRef", "name"), str):
            return definition.composite_address(name)
    if fleet.world.baseline_kind != "snapshot":
        return None
    name = fleet.observer.composite_name(claim.address, definition)
    labelled = definition.composite_address(name) if name else None
    return fleet.claimed(definition).get(claim.address) or (
        labelled if _exists(labelled, fleet) else None
    )


def _outermost(resource: Resource, fleet: Fleet) -> Resource:
    """A parent may use its nested composite's status, so the plan starts from the top."""
    for parent in _parents(resource, fleet):
        references = as_list(_setting(parent, "resourceRefs"))
        listed = (address_in(reference, parent.namespace) for reference in references)
        if not fleet.before.definition(parent.group, parent.kind) or resource.address not in listed:
            break
        resource = parent
    return resource


def _setting(composite: Resource, *keys: str) -> Json:
    spec = composite.body.get("spec")
    return dig(spec, *keys) or dig(spec, "crossplane", *keys)


def _ancestors(resource: Resource, fleet: Fleet) -> Iterator[Address]:
    parents = list(_parents(resource, fleet))
    yield from (parent.address for parent in parents)
    yield from filter(None, map(claim_of, (resource, *parents)))


def _parents(resource: Resource, fleet: Fleet) -> Iterator[Resource]:
    for _ in range(MAX_DEPTH - 1):
        owner = address_in(controller_of(resource.body), resource.namespace)
        if owner is None:
            return
        try:
            before = fleet.world.before
            parent = before.get(owner) or before.get(owner._replace(namespace=None))
        except UnreadableError:
            return
        if parent is None or parent.address == resource.address:
            return
        yield parent
        resource = parent
