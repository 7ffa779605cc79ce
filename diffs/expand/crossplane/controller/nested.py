"""Turns claims, and composed resources that are composites themselves, into Composites."""

from diffs.expand.crossplane.api.xrd import CompositeDefinition
from diffs.expand.crossplane.controller.catalog import CompositionCatalog
from diffs.expand.crossplane.controller.composite import (
    Composite,
    Lineage,
    composite_for,
    generated_name,
)
from diffs.expand.crossplane.values.secrets import secret_paths
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import MARKER
from diffs.model.resource import Address
from diffs.model.values import Object, dig


def has_generated_name(body: Object, lineage: Lineage) -> bool:
    identity = f"{dig(body, 'metadata', 'namespace')}/{dig(body, 'metadata', 'name')}"
    return any(marker in identity for marker in (MARKER, *lineage.generated_names))


def as_composite(
    resource: Traced, is_generated: bool, lineage: Lineage, catalog: CompositionCatalog
) -> Composite | None:
    """Returns the resource as a composite, or None if no XRD defines its kind."""
    address = Address.of(resource.body)
    definition = catalog.definition(address.group, address.kind)
    if definition is None or definition.kind != address.kind:
        return None
    return Composite.of(
        resource, definition, lineage.with_generated_name(address.name) if is_generated else lineage
    )


def composite_without_xrd(resource: Traced, lineage: Lineage) -> Composite | None:
    """Recognises a stored composite by its resourceRefs, which list what is deleted with it."""
    spec = resource.body.get("spec")
    if not (dig(spec, "resourceRefs") or dig(spec, "crossplane", "resourceRefs")):
        return None  # Most resources, and preparing a composite is slow.
    composite = Composite.of(resource, CompositeDefinition(*Address.of(resource.body)[:2]), lineage)
    return composite if composite.setting("resourceRefs") else None


def read_claim(claim: Traced, definition: CompositeDefinition) -> Traced:
    read = claim.with_body(definition.as_read(claim.body))
    schema = definition.schema(read.body["apiVersion"], claim=True)
    read.sensitive.update(secret_paths(read.body, schema))
    return read


def new_composite_for(
    claim: Traced, definition: CompositeDefinition, lineage: Lineage, known_name: str | None = None
) -> Composite:
    """Builds the composite that Crossplane would create for an unbound claim."""
    name = dig(claim.body, "spec", "resourceRef", "name") or known_name
    if not isinstance(name, str) or not name:
        name = generated_name(f"{Address.of(claim.body).name}-")
        lineage = lineage.with_generated_name(name)
    body = composite_for(claim.body, definition, name, None)
    return Composite.of(claim.with_body(body), definition, lineage)
