"""Which edits of a class, or moves to another class, existing Clusters can follow."""

from collections.abc import Iterator

from diffs.expand.cluster_api.topology.inputs import ClassLayout, TemplateReference
from diffs.merge.problem import Problem, forbidden


def incompatibilities(old: ClassLayout, new: ClassLayout) -> Iterator[Problem]:
    """A template's name and API version may change. Its kind may not, except for bootstrap."""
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
