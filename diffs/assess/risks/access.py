"""The rule for widened RBAC."""

from collections.abc import Iterator
from itertools import islice, product
from typing import Final, NamedTuple

from diffs.assess.risks.rule import Sentence, is_a
from diffs.model.change import Change
from diffs.model.values import Json, Object, as_list, as_map, dig, same
from diffs.model.wording import some_of

_RBAC: Final = "rbac.authorization.k8s.io"
_POWERFUL: Final = frozenset({"*", "secrets", "pods/exec", "escalate", "bind", "impersonate"})
_MOST_PERMISSIONS: Final = 20_000


class _Permission(NamedTuple):
    group: str
    resource: str
    verb: str
    name: str


def rbac_widened(change: Change) -> Sentence | None:
    if change.after is None:
        return None
    if is_a(change, _RBAC, "Role", "ClusterRole"):
        return _role(change.before, change.after)
    if is_a(change, _RBAC, "RoleBinding", "ClusterRoleBinding"):
        return _binding(change.before, change.after)
    return None


def _role(before: Object | None, after: Object) -> Sentence | None:
    if before and not same(before.get("aggregationRule"), after.get("aggregationRule")):
        return Sentence("Changes which roles are aggregated into")
    held = set(islice(_permissions(before), _MOST_PERMISSIONS))
    wanted = list(islice(_permissions(after), _MOST_PERMISSIONS + 1))
    gained = [permission for permission in wanted if not _is_covered(permission, held)]
    if before is None:
        # A new role grants nothing until it is bound, so only a powerful one is worth a line.
        gained = [p for p in gained if p.verb in _POWERFUL or p.resource in _POWERFUL]
    if not gained:
        return None
    granted = list(dict.fromkeys(f"{p.verb} {p.resource}" for p in gained))
    return Sentence("Widens" if before else "Creates", f" to allow {some_of(granted)}")


def _permissions(role: Object | None) -> Iterator[_Permission]:
    def listed(value: Json, otherwise: str) -> list[str]:
        return list(map(str, as_list(value))) or [otherwise]

    for rule in map(as_map, as_list(dig(role, "rules"))):
        resources = listed(rule.get("resources") or rule.get("nonResourceURLs"), "")
        groups, names = listed(rule.get("apiGroups"), "/"), listed(rule.get("resourceNames"), "*")
        for parts in product(groups, resources, listed(rule.get("verbs"), ""), names):
            yield _Permission(*parts)


def _is_covered(permission: _Permission, held: set[_Permission]) -> bool:
    return any(wider in held for wider in product(*((part, "*") for part in permission)))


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
