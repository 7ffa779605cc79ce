"""The registry of expanders. Each is imported only when the input could concern it."""

from typing import Final

from diffs.expand import cluster_api, crossplane
from diffs.expand.world import Expander, GroupKind
from diffs.planning.request import PlanInputs

EXPANDERS: Final = (cluster_api.INFO, crossplane.INFO)


def load_expanders(inputs: PlanInputs) -> list[Expander]:
    """Imports the expanders that the input concerns, or whose stored objects may read it."""
    written = [*inputs.desired.resources, *(inputs.base.resources if inputs.base else ())]
    kinds = {(resource.group, resource.kind) for resource in written}
    return [
        info.load()
        for info in EXPANDERS
        if any(info.concerns(*kind) for kind in kinds)
        or any(_is_in_baseline(kind, inputs) for kind in info.reads_anything)
    ]


def _is_in_baseline(wanted: GroupKind, inputs: PlanInputs) -> bool:
    if inputs.cluster:
        return inputs.cluster.is_namespaced(*wanted) is not None
    group, kind = wanted
    saved = inputs.current.resources if inputs.current else ()
    return any(resource.kind == kind and resource.group == group for resource in saved)
