"""Describe each producer of changes, so that reports need not test for one by name."""

from typing import Final, NamedTuple

from diffs.model.provenance import Origin, Producer
from diffs.model.values import Object


class ProducerInfo(NamedTuple):
    label: str
    # What the producer derives objects for. None if its objects are written by hand.
    owner_noun: str | None = None
    # False if a change is a cloud resource that is known by its address and has its own baseline.
    is_kubernetes: bool = True
    # Whether its owners are clusters of machines, which risks and the headline count.
    has_machines: bool = False
    # Whether a derived object's origin is its own template, and not its owner.
    cites_templates: bool = False
    # The annotation by which an owner finds a derived object, whatever the object's name.
    role_annotation: str | None = None


PRODUCERS: Final[dict[Producer, ProducerInfo]] = {
    "input": ProducerInfo("Manifests"),
    "cluster-api": ProducerInfo("Cluster API", "Cluster", has_machines=True),
    "crossplane": ProducerInfo(
        "Crossplane",
        "Composite",
        cites_templates=True,
        role_annotation="crossplane.io/composition-resource-name",
    ),
    "terraform": ProducerInfo("Terraform", is_kubernetes=False),
}


def producer_info(producer: Producer) -> ProducerInfo:
    """Look a producer up. A plan from a later version may name a producer that is not listed."""
    return PRODUCERS.get(producer) or ProducerInfo(producer)


def is_template_line(origin: Origin) -> bool:
    """Tell whether an origin is an object's own template. For a deletion, that is the old one."""
    return bool(origin.role and origin.file) and producer_info(origin.by).cites_templates


def role_of(annotations: Object) -> str | None:
    """Return the role that a controller recorded on a derived object, if there is one."""
    for info in PRODUCERS.values():
        if info.role_annotation and (role := annotations.get(info.role_annotation)):
            return str(role)
    return None
