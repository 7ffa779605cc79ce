"""Cluster API: what its controllers and webhooks would do, and which machines that replaces.

Every plan imports this file, so it holds only INFO. The work starts in expander.py.
"""

from typing import Final

from diffs.expand.world import Expander, ExpanderInfo, is_custom_group


def _concerns(group: str, kind: str) -> bool:
    # A provider may keep its templates in an API group of its own.
    is_template = is_custom_group(group) and kind.endswith("Template")
    return is_template or group.endswith("cluster.x-k8s.io")


def _load() -> Expander:
    from diffs.expand.cluster_api import expander

    return expander


INFO: Final = ExpanderInfo(_concerns, _load)
