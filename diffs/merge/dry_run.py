"""The rule by which a webhook lets a topology controller preview a change to an immutable field."""

from typing import Final

from diffs.model.values import Object, as_map, dig

TOPOLOGY_DRY_RUN_ANNOTATION: Final = "topology.cluster.x-k8s.io/dry-run"


def should_skip_immutability_checks(request: Object, obj: Object | None) -> bool:
    """True only for a dry run on an object that has the annotation, whatever its value.

    `request` is the `request` of an AdmissionReview.
    """
    annotations = as_map(dig(obj, "metadata", "annotations"))
    return request.get("dryRun") is True and TOPOLOGY_DRY_RUN_ANNOTATION in annotations
