"""The kinds of topology. Each is imported only when the input could concern it."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import Final, cast

from diffs.expand.world import Expander


def _is_custom(group: str) -> bool:
    return "." in group and not group.endswith(".k8s.io")


_CONCERNS: Final[dict[str, Callable[[str, str], bool]]] = {
    "diffs.expand.cluster_api": lambda group, kind: (
        group.endswith("cluster.x-k8s.io") or (_is_custom(group) and kind.endswith("Template"))
    ),
    # A claim or composite can be of any custom kind.
    "diffs.expand.crossplane": lambda group, _: _is_custom(group) and "x-k8s.io" not in group,
}


def expanders_for(kinds: Collection[tuple[str, str]]) -> list[Expander]:
    return [
        cast(Expander, import_module(module))
        for module, concerns in _CONCERNS.items()
        if any(concerns(*kind) for kind in kinds)
    ]
