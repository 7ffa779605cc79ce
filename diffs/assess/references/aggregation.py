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
from diffs.model.values import Object, as_list, as_map, dig
from diffs.model.wording import some_of

_ROLE: Final = ("rbac.authorization.k8s.io", "ClusterRole")
_CONVENTION: Final = "/aggregate-to-"
# The built-in roles that aggregate others, each with those that it is itself part of.
_INCLUDED_IN: Final = {"view": ("edit", "admin"), "edit": ("admin",), "admin": ()}
_BUILT_IN: Final = {f"{_ROLE[0]}{_CONVENTION}{name}": name for name in _INCLUDED_IN}


def aggregated_roles(worlds: Worlds) -> Iterator[Consequence]:
    relabelled = [
        (address, old, new)
        for address, old, new in worlds.edited("ClusterRole")
        if new and address[:2] == _ROLE and _labels(new) and _labels(new) != _labels(old)
    ]
    selectors = [(name, {"matchLabels": {label: "true"}}) for label, name in _BUILT_IN.items()]
    selectors += [
        (address.name, as_map(selector))
        for address, body in (worlds.after.of_kind(_ROLE, None) if relabelled else {}).items()
        for selector in values_at(body, "aggregationRule.clusterRoleSelectors.*")
    ]
    for address, old, new in relabelled:
        had = _holders(old, selectors)
        had.update(*(_INCLUDED_IN.get(name, ()) for name in had))
        seen = _holders(new, selectors) - had - {address.name}
        marks = sorted(_marks(new) - _marks(old) - _BUILT_IN.keys())
        role = {"rules": [_with_plain_wildcard(as_map(rule)) for rule in as_list(new.get("rules"))]}
        powerful = permissions(role, only_powerful=True)
        granted = list(dict.fromkeys([*powerful, *permissions(role)]))
        if (seen or marks) and (granted or "aggregationRule" in new):
            into = some_of(sorted(seen)) or f"any role that selects {some_of(marks)}"
            message = (
                f"Aggregates {title(address)} into {into}: everyone who is bound there gains "
                f"{some_of(granted) or 'its rules'}. Remove the label unless that is intended."
            )
            # Most operators install a role that opens their own kinds to the usual roles.
            level: Level = "high" if seen and (old or powerful) else "medium"
            change = worlds.edits[address]
            line = edited_line(change, _CONVENTION, "labels")
            yield Consequence(level, "rbac-widened", message, (change.address,), line)


def _with_plain_wildcard(rule: Object) -> Object:
    """Spell out a `*` that covers only an operator's own kinds, so that it does not alarm."""
    groups = list(map(str, as_list(rule.get("apiGroups"))))
    is_custom = all("." in group and not group.endswith(".k8s.io") for group in groups)
    if groups and is_custom and rule.get("resources") == ["*"]:
        return rule | {"resources": [f"*.{group}" for group in groups]}
    return rule


def _labels(role: Object | None) -> Object:
    return as_map(dig(role, "metadata", "labels"))


def _holders(role: Object | None, selectors: list[tuple[str, Object]]) -> set[str]:
    return {name for name, selector in selectors if role and matches(selector, _labels(role))}


def _marks(role: Object | None) -> set[str]:
    """List the labels that by convention ask for aggregation, whether or not a role heeds them."""
    return {key for key, value in _labels(role).items() if value == "true" and _CONVENTION in key}
