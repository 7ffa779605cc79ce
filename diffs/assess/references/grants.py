"""Report an object that loses a permission because the object that grants it no longer fits."""

from collections.abc import Iterator
from functools import cache
from typing import Final

from diffs.assess.edited_line import edited_line
from diffs.assess.pods import pod_spec
from diffs.assess.references.broken import RULE
from diffs.assess.references.graph import references, values_at
from diffs.assess.references.selection import Selection
from diffs.assess.references.worlds import Side, Worlds, title, titles
from diffs.model.consequence import Consequence
from diffs.model.resource import Address
from diffs.model.values import Object, as_map, dig

_RBAC: Final = "rbac.authorization.k8s.io"
_GRANT: Final = ("gateway.networking.k8s.io", "ReferenceGrant")
# A role's kind and name, and the namespace in which it is granted.
_Role = tuple[str, str, str | None]


def lost_bindings(worlds: Worlds, selection: Selection) -> Iterator[Consequence]:
    """Report a ServiceAccount that is renamed for its pods, but not in its bindings."""
    bound = cache(lambda namespace: _bindings(worlds.after, namespace))
    accounts = {
        a: bool(new) for a, old, new in worlds.edited("ServiceAccount") if not (old and new)
    }
    for workload, old, new in selection.edited if accounts else ():
        was, becomes = _account(workload, old), _account(workload, new)
        if not (old and new and accounts.get(was) is False and accounts.get(becomes)):
            continue
        had, has = (bound(workload.namespace).get(account, {}) for account in (was, becomes))
        if stale := [binding for role, binding in had.items() if role not in has]:
            message = (
                f"Replaces {title(was)} with {becomes.name} in {title(workload)}, but the old name "
                f"stays in {titles(stale)}: the pods lose those permissions. Update the subjects."
            )
            yield Consequence(
                "medium" if has else "high",
                RULE,
                message,
                worlds.addresses(was, *stale, workload),
                edited_line(worlds.edits[workload], "serviceAccount"),
                worlds.addresses(*stale),
                worlds.spell(was),
                "renamed",
            )


def _account(workload: Address, body: Object | None) -> Address:
    spec = pod_spec(body)
    name = spec.get("serviceAccountName") or spec.get("serviceAccount") or "default"
    return Address("", "ServiceAccount", workload.namespace, str(name))


def _bindings(side: Side, namespace: str | None) -> dict[Address, dict[_Role, Address]]:
    """Give each subject's roles in a namespace and in the whole cluster, with their bindings."""
    found: dict[Address, dict[_Role, Address]] = {}
    for kind, place in (("RoleBinding", namespace), ("ClusterRoleBinding", None)):
        for binding, body in side.of_kind((_RBAC, kind), place).items():
            role = str(dig(body, "roleRef", "kind")), str(dig(body, "roleRef", "name")), place
            for subject in map(as_map, values_at(body, "subjects.*")):
                home = str(subject.get("namespace") or place)
                account = Address("", str(subject.get("kind")), home, str(subject.get("name")))
                found.setdefault(account, {})[role] = binding
    return found


def lost_grants(worlds: Worlds) -> Iterator[Consequence]:
    """Report a Gateway API reference into another namespace that no ReferenceGrant allows now."""
    for grant, old, new in worlds.edited(_GRANT[1]):
        if not old or grant[:2] != _GRANT:
            continue
        left = worlds.after.of_kind(_GRANT, grant.namespace).values()
        refused = [
            reference
            for entry in map(as_map, values_at(old, "spec.from.*"))
            for source, body in worlds.after.of_kind(
                (str(entry.get("group")), str(entry.get("kind"))), str(entry.get("namespace"))
            ).items()
            for reference in references(source, body)
            if source.namespace != reference.target.namespace == grant.namespace
            and reference.target.kind != "Gateway"  # Its listeners decide who may attach.
            and _allows(old, source, reference.target)
            and not any(_allows(other, source, reference.target) for other in left)
        ]
        if sources := [reference.source for reference in refused]:
            message = (
                f"{'Narrows' if new else 'Deletes'} {title(grant)}, so {titles(sources)} may no "
                f"longer use {titles(reference.target for reference in refused)}: "
                f"{refused[0].need.harm}. Keep the grant, or update the reference."
            )
            yield Consequence(
                "medium" if not new and worlds.possible_source(grant) else "high",
                RULE,
                message,
                worlds.addresses(grant, *sources),
                edited_line(worlds.edits[grant], "spec"),
                worlds.addresses(*sources),
                worlds.spell(grant),
                "narrowed" if new else "deleted",
            )


def _allows(grant: Object, source: Address, target: Address) -> bool:
    froms, tos = (map(as_map, values_at(grant, f"spec.{key}.*")) for key in ("from", "to"))
    return any(
        (one.get("group"), one.get("kind"), one.get("namespace")) == source[:3] for one in froms
    ) and any(
        (one.get("group") or "", one.get("kind"), one.get("name") or target.name)
        == (*target[:2], target.name)
        for one in tos
    )
