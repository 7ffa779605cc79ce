"""Crossplane: how claims, composites and Compositions change composed resources.

Every plan imports this file, so it holds only INFO. The work starts in expander.py.
"""

from typing import Final

from diffs.expand.crossplane.api.labels import GROUP
from diffs.expand.crossplane.api.managed_resources import looks_cluster_scoped
from diffs.expand.world import Expander, ExpanderInfo, is_custom_group


def _concerns(group: str, kind: str) -> bool:
    # A claim or composite can be of any custom kind.
    return is_custom_group(group) and "x-k8s.io" not in group


def _load() -> Expander:
    from diffs.expand.crossplane import expander

    return expander


INFO: Final = ExpanderInfo(
    _concerns,
    _load,
    reads_anything=((GROUP, "Composition"),),
    cluster_scoped_groups=(GROUP, "ops.crossplane.io", "pkg.crossplane.io"),
    looks_cluster_scoped=looks_cluster_scoped,
)
