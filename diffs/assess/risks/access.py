"""Report Roles and bindings that grant more than they did."""

from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import Final, NamedTuple

from diffs.assess.risks.rule import Sentence, is_a
from diffs.model.change import Change
from diffs.model.values import Json, Object, as_list, as_map, dig, same
from diffs.model.wording import some_of

_RBAC: Final = "rbac.authorization.k8s.io"
_POWERFUL: Final = frozenset({"*", "secrets", "pods/exec", "escalate", "bind", "impersonate"})
# A rule grants every combination of its four lists, so a small Role can hold billions.
_MOST_CHECKS: Final = 200_000


class _PolicyRule(NamedTuple):
    groups: tuple[str, ...]
    resources: tuple[str, ...]
    verbs: tuple[str, ...]
    names: tuple[str, ...]


class _Index:
    """Maps each value in one list of the old rules, such as a verb, to the rules that allow it.

    A set of rules is a bit mask. A permission was held if its four masks have a bit in common.
    """

    def __init__(self, lists: Iterable[tuple[str, ...]]) -> None:
        self._masks: dict[str, int] = {}
        for position, values in enumerate(lists):
            for value in values:
                self._masks[value] = self._masks.get(value, 0) | 1 << position

    def mask(self, value: str) -> int:
        return self._masks.get(value, 0) | self._masks.get("*", 0)

    def classes(self, values: Iterable[str]) -> dict[int, list[str]]:
        """Group the values that the same old rules allow, since one check serves for them all."""
        found: dict[int, list[str]] = {}
        for value in values:
            found.setdefault(self.mask(value), []).append(value)
        return found


def rbac_widened(change: Change) -> Sentence | None:
    if change.after is None:
        return None
    if is_a(change, _RBAC, "Role", "ClusterRole"):
        return _role(change.before, change.after)
    if is_a(change, _RBAC, "RoleBinding", "ClusterRoleBinding"):
        return _binding(change.before, change.after)
    return None


def permissions(role: Object | None, only_powerful: bool = False) -> list[str]:
    """List what a role allows, each as `verb resource`."""
    checks = islice(_gains([], _rules(role), only_powerful), _MOST_CHECKS)
    return list(dict.fromkeys(filter(None, checks)))


def _role(before: Object | None, after: Object) -> Sentence | None:
    if before and not same(before.get("aggregationRule"), after.get("aggregationRule")):
        return Sentence("Changes which roles are aggregated into")
    # A new role grants nothing until it is bound, so only a powerful one is worth a line.
    checks = _gains(_rules(before), _rules(after), only_powerful=before is None)
    granted = list(dict.fromkeys(filter(None, islice(checks, _MOST_CHECKS))))
    verb = "Widens" if before else "Creates"
    if any(True for _ in checks):
        found = f" to allow {', '.join(granted[:3])} and perhaps more" if granted else ""
        ending = f"{found}; its rules are too large to compare in full, so read the diff"
        return Sentence(verb if granted else "May widen", ending)
    return Sentence(verb, f" to allow {some_of(granted)}") if granted else None


def _rules(role: Object | None) -> list[_PolicyRule]:
    def listed(value: Json, otherwise: str) -> tuple[str, ...]:
        return tuple(map(str, as_list(value))) or (otherwise,)

    return [
        _PolicyRule(
            listed(rule.get("apiGroups"), "/"),
            listed(rule.get("resources") or rule.get("nonResourceURLs"), ""),
            listed(rule.get("verbs"), ""),
            listed(rule.get("resourceNames"), "*"),
        )
        for rule in map(as_map, as_list(dig(role, "rules")))
    ]


def _gains(
    old: list[_PolicyRule], new: list[_PolicyRule], only_powerful: bool
) -> Iterator[str | None]:
    """Yield each gained `verb resource`, and None for each other check, so work can be capped."""
    groups, resources, verbs, names = (_Index(rule[n] for rule in old) for n in range(4))
    kept = set(old)
    for rule in (rule for rule in new if rule not in kept):
        every_verb = verbs.classes(rule.verbs)
        powerful_verbs = verbs.classes(verb for verb in rule.verbs if verb in _POWERFUL)
        combinations = product(
            groups.classes(rule.groups), names.classes(rule.names), rule.resources
        )
        for group_mask, name_mask, resource in combinations:
            yield None
            allowing = group_mask & name_mask & resources.mask(resource)
            checked = powerful_verbs if only_powerful and resource not in _POWERFUL else every_verb
            for verb_mask, alike in checked.items():
                yield from (None,) if allowing & verb_mask else (f"{v} {resource}" for v in alike)


def _binding(before: Object | None, after: Object) -> Sentence | None:
    had = _subjects(before) if before and same(before.get("roleRef"), after.get("roleRef")) else []
    added = [subject for subject in _subjects(after) if subject not in had]
    role = f"{dig(after, 'roleRef', 'kind')} {dig(after, 'roleRef', 'name')}"
    return Sentence(f"Grants {role} to {some_of(added)} through") if added else None


def _subjects(binding: Object) -> list[str]:
    return [
        f"{s.get('kind')} " + "/".join(str(s[key]) for key in ("namespace", "name") if s.get(key))
        for s in map(as_map, as_list(binding.get("subjects")))
    ]
