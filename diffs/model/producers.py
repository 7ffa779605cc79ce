"""Describe each producer of changes, so that reports need not test for one by name."""

from typing import Final, NamedTuple

from diffs.model.provenance import Producer


class ProducerInfo(NamedTuple):
    label: str
    # What the producer derives objects for. None if its objects are written by hand.
    owner_noun: str | None = None
    # False if a change is a cloud resource that is known by its address and has its own baseline.
    is_kubernetes: bool = True
    # Whether its owners are clusters of machines, which risks and the headline count.
    has_machines: bool = False


PRODUCERS: Final[dict[Producer, ProducerInfo]] = {
    "input": ProducerInfo("Manifests"),
    "cluster-api": ProducerInfo("Cluster API", "Cluster", has_machines=True),
    "crossplane": ProducerInfo("Crossplane", "Composite"),
    "terraform": ProducerInfo("Terraform", is_kubernetes=False),
}


def producer_info(producer: Producer) -> ProducerInfo:
    """Look a producer up. A plan from a later version may name a producer that is not listed."""
    return PRODUCERS.get(producer) or ProducerInfo(producer)
