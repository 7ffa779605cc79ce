"""The kinds of topology. Each is imported only when the input could concern it."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import Final, cast

from diffs.expand.world import Expander
from diffs.planning.request import PlanInputs

# A stored one may read an object of any kind.
_COMPOSITION: Final = ("apiextensions.crossplane.io", "Composition")


def _is_custom(group: str) -> bool:
    return "." in group and not group.endswith(".k8s.io")


_CONCERNS: Final[dict[str, Callable[[str, str], bool]]] = {
    "diffs.expand.cluster_api": lambda group, kind: (
        group.endswith("cluster.x-k8s.io") or (_is_custom(group) and kind.endswith("Template"))
    ),
    # A claim or composite can be of any custom kind.
    "diffs.expand.crossplane": lambda group, _: _is_custom(group) and "x-k8s.io" not in group,
}


def stored_readers(inputs: PlanInputs) -> set[tuple[str, str]]:
    """The kinds in the baseline that make every input their expander's concern."""
    if inputs.cluster:
        is_stored = inputs.cluster.is_namespaced(*_COMPOSITION) is not None
    else:
        saved = inputs.current.resources if inputs.current else ()
        is_stored = any(resource.kind == _COMPOSITION[1] for resource in saved)
    return {_COMPOSITION} if is_stored else set()


def expanders_for(kinds: Collection[tuple[str, str]]) -> list[Expander]:
    return [
        cast(Expander, import_module(module))
        for module, concerns in _CONCERNS.items()
        if any(concerns(*kind) for kind in kinds)
    ]
