"""Checks that existing Clusters can follow an edit to their class, or a move to another class."""

from collections.abc import Iterator

from diffs.expand.cluster_api.topology.inputs import ClassLayout, TemplateReference
from diffs.merge.problem import Problem, forbidden


def incompatibilities(old: ClassLayout, new: ClassLayout) -> Iterator[Problem]:
    """Yield each template whose kind changes. Only a bootstrap template may change its kind."""
    for role, parts in new.references.items():
        if (earlier := old.references.get(role)) is None:
            continue
        for part in ("main", "infrastructure"):
            before, after = earlier.get(part), parts.get(part)
            if _kind(before) != _kind(after):
                path = (*after.path, "kind") if after else new.sections[role].path
                detail = f"kind cannot be changed from {_kind(before)} to {_kind(after)}"
                yield forbidden(detail, *path)


def _kind(reference: TemplateReference | None) -> str:
    return f"{reference.address.kind}.{reference.address.group}" if reference else "none"
