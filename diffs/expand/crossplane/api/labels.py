"""Names Crossplane's API group, labels and annotations."""

from typing import Final

from diffs.model.resource import Resource

GROUP: Final = "apiextensions.crossplane.io"

COMPOSITE: Final = "crossplane.io/composite"
CLAIM_NAME: Final = "crossplane.io/claim-name"
CLAIM_NAMESPACE: Final = "crossplane.io/claim-namespace"
COMPOSITION_NAME: Final = "crossplane.io/composition-name"

RESOURCE_NAME: Final = "crossplane.io/composition-resource-name"
EXTERNAL_NAME: Final = "crossplane.io/external-name"
PAUSED: Final = "crossplane.io/paused"


def composition_name(content: Resource) -> str:
    """Returns the name of a Composition, or of the Composition that a revision was made from."""
    is_revision = content.kind == "CompositionRevision"
    return str((is_revision and content.labels.get(COMPOSITION_NAME)) or content.name)


def positional_key(index: int) -> str:
    """Makes up a composition resource name for an unnamed resource in Resources mode."""
    return f"#{index}"


def is_anonymous(key: str) -> bool:
    return key.startswith("#") and key[1:].isdecimal() and len(key) < 8
