"""Finds the claims and composites that a plan must look at: the edit's blast radius."""

from collections.abc import Collection, Iterator
from typing import Final

from diffs.expand.crossplane.api.xrd import CompositeDefinition
from diffs.expand.crossplane.controller.composite import MAX_DEPTH
from diffs.expand.crossplane.controller.observed import address_in, claim_of, controller_of
from diffs.expand.crossplane.planning.edits import Edits
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address, Resource
from diffs.model.values import Json, as_list, as_map, dig

NO_DEFINITION: Final = "its XRD is in neither the input nor the baseline"
_IDENTIFYING_FIELDS: Final = frozenset(
    {
        "compositeDeletePolicy",
        "compositionRef",
        "compositionRevisionRef",
        "compositionSelector",
        "compositionUpdatePolicy",
    }
)


def has_crossplane_fields(body: Json) -> bool:
    """Tells whether an object has a field that only claims and composites have."""
    spec = as_map(dig(body, "spec"))
    return not _IDENTIFYING_FIELDS.isdisjoint(spec.keys() | as_map(spec.get("crossplane")).keys())


def _is_claim_or_composite(resource: Resource, edits: Edits) -> bool:
    group, kind = resource.group, resource.kind
    if "." not in group:
        return False
    if edits.after.definition(group, kind) or edits.before.definition(group, kind):
        return True
    # By convention a claim's kind is its composite's without the X.
    composite = edits.after.definition(group, f"X{kind}")
    if (composite is not None and composite.xrd is None) or has_crossplane_fields(resource.body):
        return True
    # A claim from Git may have none of these fields, but Crossplane adds them to the stored claim.
    is_snapshot = edits.world.baseline_kind == "snapshot"
    try:
        stored = edits.world.before.get(resource.address) if is_snapshot else None
    except UnreadableError:
        return False
    return stored is not None and has_crossplane_fields(stored.body)


def _submitted_roots(edits: Edits) -> Iterator[Resource]:
    world = edits.world
    deleted = filter(None, (world.base.get(address) for address in world.deleted if world.base))
    return (
        resource
        for resource in (*world.submitted, *deleted)
        if _is_claim_or_composite(resource, edits)
    )


def find_roots(edits: Edits, diagnostics: list[Diagnostic]) -> list[Resource]:
    """Returns the claims and composites that each get a unit.

    A composite is left out if it is planned as part of its claim or its parent composite.
    """
    submitted = {resource.address: resource for resource in _submitted_roots(edits)}
    affected: dict[Address, Resource] = {}
    if not edits.from_base and (
        edits.edited or edits.affected_compositions or _deletes_a_namespace(edits)
    ):
        for definition in _stored_definitions(edits):
            try:
                found = (_outermost(resource, edits) for resource in _affected(definition, edits))
                affected |= {resource.address: resource for resource in found}
            except UnreadableError as error:
                message = f"The {definition.kind} composites cannot be listed: {error}"
                diagnostics.append(Diagnostic("error", "unknown-composites", message))
    planned = submitted | affected
    bound = {bound_composite(resource, edits) for resource in planned.values() if affected}
    others = (
        resource
        for address, resource in affected.items()
        if address not in submitted
        and address not in bound
        and not any(a in planned or a in bound for a in ancestors(resource, edits))
    )
    return [*submitted.values(), *others]


def _deletes_a_namespace(edits: Edits) -> bool:
    return any(address.kind == "Namespace" for address in edits.after.deleted)


def _stored_definitions(edits: Edits) -> Iterator[CompositeDefinition]:
    both = (*edits.before.definitions(), *edits.after.definitions())
    return iter({(found.group, found.kind): found for found in both}.values())


def _affected(definition: CompositeDefinition, edits: Edits) -> Iterator[Resource]:
    kind = definition.group, definition.kind
    earlier = edits.before.definition(*kind)
    xrds = (found.xrd for found in (definition, earlier) if found and found.xrd)
    redefined = any(xrd.address in edits.edited for xrd in xrds)
    names, stored = edits.affected_compositions.get(kind, {}), edits.world.before
    is_affected = bool(names) or redefined or edits.may_affect(None)
    may_cascade = _deletes_a_namespace(edits)
    if is_affected or (may_cascade and definition.scope == "Namespaced"):
        for resource in stored.of_kind(*kind, definition.api_version):
            if (
                redefined
                or edits.is_cascade_deleted(resource.address)
                or _uses(resource, names, edits)
            ):
                yield resource
    if definition.claim_kind and (names or redefined or may_cascade):
        for claim in stored.of_kind(definition.group, definition.claim_kind):
            # A claim that has no composite yet may be waiting for this very edit.
            is_waiting = (names or redefined) and not _exists(bound_composite(claim, edits), edits)
            if is_waiting or edits.is_cascade_deleted(claim.address):
                yield claim


def _uses(composite: Resource, names: Collection[str], edits: Edits) -> bool:
    """Tells whether the composite may use one of these Compositions, or an affected unseen one."""
    used = _setting(composite, "compositionRef", "name")
    if not isinstance(used, str):
        return bool(names)
    return used in names or (edits.may_affect(None) and used not in edits.after.compositions)


def _exists(address: Address | None, edits: Edits) -> bool:
    return address is not None and edits.world.before.get(address) is not None


def bound_composite(claim: Resource, edits: Edits) -> Address | None:
    """Finds a claim's composite. A claim from Git does not name it, but the stored claim does."""
    definition = edits.before.definition(claim.group, claim.kind)
    if definition is None or definition.kind == claim.kind:
        return None
    for version in (claim, edits.world.before.get(claim.address)):
        if version and isinstance(name := dig(version.body, "spec", "resourceRef", "name"), str):
            return definition.composite_address(name)
    if edits.world.baseline_kind != "snapshot":
        return None
    name = edits.observer.composite_name(claim.address, definition)
    labelled = definition.composite_address(name) if name else None
    return edits.claimed(definition).get(claim.address) or (
        labelled if _exists(labelled, edits) else None
    )


def _outermost(resource: Resource, edits: Edits) -> Resource:
    """Returns the topmost parent, since a parent may read its nested composite's status."""
    for parent in _parents(resource, edits):
        references = as_list(_setting(parent, "resourceRefs"))
        listed = (address_in(reference, parent.namespace) for reference in references)
        if not edits.before.definition(parent.group, parent.kind) or resource.address not in listed:
            break
        resource = parent
    return resource


def _setting(composite: Resource, *keys: str) -> Json:
    spec = composite.body.get("spec")
    return dig(spec, *keys) or dig(spec, "crossplane", *keys)


def ancestors(resource: Resource, edits: Edits) -> Iterator[Address]:
    """Yields the stored controllers above an object, and their claims."""
    parents = list(_parents(resource, edits))
    yield from (parent.address for parent in parents)
    yield from filter(None, map(claim_of, (resource, *parents)))


def _parents(resource: Resource, edits: Edits) -> Iterator[Resource]:
    for _ in range(MAX_DEPTH - 1):
        owner = address_in(controller_of(resource.body), resource.namespace)
        if owner is None:
            return
        try:
            before = edits.world.before
            parent = before.get(owner) or before.get(owner._replace(namespace=None))
        except UnreadableError:
            return
        if parent is None or parent.address == resource.address:
            return
        yield parent
        resource = parent
