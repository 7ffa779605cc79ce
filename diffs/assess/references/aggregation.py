"""Report a ClusterRole whose labels newly merge its rules into another role."""

from collections.abc import Iterator
from typing import Final

from diffs.assess.edited_line import edited_line
from diffs.assess.references.graph import values_at
from diffs.assess.references.selection import matches
from diffs.assess.references.worlds import Worlds, title
from diffs.assess.risks.access import permissions
from diffs.model.consequence import Consequence
from diffs.model.review import Level
from diffs.model.values import Object, as_map, dig
from diffs.model.wording import some_of

_ROLE: Final = ("rbac.authorization.k8s.io", "ClusterRole")
_CONVENTION: Final = "aggregate-to-"


def aggregated_roles(worlds: Worlds) -> Iterator[Consequence]:
    relabelled = [
        (address, old, new)
        for address, old, new in worlds.edited("ClusterRole")
        if new and address[:2] == _ROLE and _labels(new) and _labels(new) != _labels(old)
    ]
    selectors = [
        (address.name, as_map(selector))
        for address, body in (worlds.after.of_kind(_ROLE, None) if relabelled else {}).items()
        for selector in values_at(body, "aggregationRule.clusterRoleSelectors.*")
    ]
    for address, old, new in relabelled:
        gained = _holders(new, selectors) - _holders(old, selectors) - {address.name}
        granted, powerful = permissions(new), permissions(new, only_powerful=True)
        if gained and (granted or "aggregationRule" in new):
            roles, shown = some_of(sorted(gained)), list(dict.fromkeys([*powerful, *granted]))
            message = (
                f"Aggregates {title(address)} into {roles}: everyone who is bound there gains "
                f"{some_of(shown) or 'its rules'}. Remove the label unless that is intended."
            )
            # Most operators install a role that opens their own kinds to the usual roles.
            level: Level = "high" if old or powerful else "medium"
            change = worlds.edits[address]
            line = edited_line(change, _CONVENTION, "labels")
            yield Consequence(level, "rbac-widened", message, (change.address,), line)


def _labels(role: Object | None) -> Object:
    return as_map(dig(role, "metadata", "labels"))


def _holders(role: Object | None, selectors: list[tuple[str, Object]]) -> set[str]:
    """Name the roles that select this one: those in sight, and the built-in ones."""
    labels = _labels(role)
    found = {name for name, selector in selectors if role and matches(selector, labels)}
    marked = (key for key, value in labels.items() if value == "true" and _CONVENTION in key)
    built_in = {k.partition(_CONVENTION)[2] for k in marked if k.startswith(f"{_ROLE[0]}/")}
    return found | built_in
