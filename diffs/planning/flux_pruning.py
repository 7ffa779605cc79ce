"""Find what Flux prunes when there is a snapshot or a cluster, but no base to list old objects."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Final

from diffs.appliers.choice import Appliers
from diffs.appliers.rules import Subject, annotation, label
from diffs.gitops.flux.kinds import HELM_RELEASE, KUSTOMIZATION
from diffs.inputs.submission import Submission
from diffs.merge.managers import HELM_RELEASE_NAME
from diffs.model.applier import Applier
from diffs.model.baseline import Baseline, Store
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address, Resource
from diffs.model.scopes import in_scope
from diffs.model.values import UNKNOWN_PATTERN, as_list, as_map, dig

_OWNERS: Final = (KUSTOMIZATION, HELM_RELEASE)


def find_pruned(desired: Submission, submitted: Store, stored: Baseline) -> Store:
    """Give the stored objects that a fully built Kustomization or release no longer has."""
    owners = [one for kind in _OWNERS for one in submitted.of_kind(*kind)]
    if not owners:
        return Store()
    doubtful = _doubtful_owners(desired, submitted)
    inventory, rules = _Inventory(stored), Appliers((), None, "auto", None)
    waiting = [(one, False) for one in owners if _name(one, desired) not in doubtful]
    found: dict[Address, Resource] = {}
    while waiting:
        owner, is_deleted = waiting.pop()
        if (applier := _applier(owner, _name(owner, desired), is_deleted)) is None:
            continue
        for one in inventory.objects_of(owner.address, submitted):
            is_kept = rules.choose(applier).why_kept(Subject(applier, one.body, one.body))
            if not is_kept and one.address not in found:
                found[one.address] = replace(one, applier=applier)
                waiting += [(one, True)] * (one.address[:2] in _OWNERS)
    return Store.of(found)


def _name(owner: Resource, desired: Submission) -> str:
    return in_scope(desired.home, str(owner.address))


def _doubtful_owners(desired: Submission, submitted: Store) -> set[str | None]:
    """Name the owners that may have more objects than the plan shows, or under other names."""
    found = {
        one.address
        for one in desired.diagnostics
        if one.is_unknown or (one.code == "outside-git" and ".helm." in str(one.address))
    }
    unfollowed = {(one.pointer.kind, one.pointer.name) for one in desired.unfollowed}
    for one in submitted:
        if (one.kind, one.name) in unfollowed:
            found.add(_name(one, desired))
        if one.applier and UNKNOWN_PATTERN.search(str(one.address)):
            found.add(one.applier.owner)
    return found


def _applier(owner: Resource, name: str, is_deleted: bool) -> Applier | None:
    """Give None for an owner that deletes nothing in this cluster."""
    spec = as_map(owner.body.get("spec"))
    if spec.get("suspend") is True or spec.get("kubeConfig"):
        return None
    if owner.kind == HELM_RELEASE[1]:
        return Applier("helm", "helm-controller", name, owner_is_deleted=is_deleted)
    policy = spec.get("deletionPolicy", "MirrorPrune") if is_deleted else "MirrorPrune"
    deletes = spec.get("prune") is True if policy == "MirrorPrune" else policy != "Orphan"
    return Applier("flux", owner=name, owner_is_deleted=is_deleted) if deletes else None


class _Inventory:
    """Lists an owner's stored objects from its status, or else from a snapshot's labels."""

    def __init__(self, stored: Baseline) -> None:
        self._stored = stored
        self._labelled: dict[Address, list[Address]] = defaultdict(list)
        for one in stored if isinstance(stored, Store) else ():
            # Controllers copy labels to the objects that they make.
            if not (one.metadata.get("ownerReferences") or one.kind == "Endpoints"):
                for kind in _OWNERS:
                    if owner := _labelled_owner(one, *kind):
                        self._labelled[owner].append(one.address)

    def objects_of(self, owner: Address, but: Store) -> Iterator[Resource]:
        stored = self._get(owner)
        entries = dig(stored.body, "status", "inventory", "entries") if stored else None
        listed = self._labelled[owner] if entries is None else _addresses(as_list(entries))
        for one in filter(None, (self._get(address) for address in listed if address not in but)):
            if _labelled_owner(one, *owner[:2]) == owner:
                yield one

    def _get(self, address: Address) -> Resource | None:
        with suppress(UnreadableError):
            return self._stored.get(address)
        return None


def _addresses(entries: list[object]) -> Iterator[Address]:
    """Read IDs of the form NAMESPACE_NAME_GROUP_KIND, in whose names `__` stands for a colon."""
    for entry in entries:
        if len(parts := str(dig(entry, "id")).split("_")) >= 4:
            namespace, *name, group, kind = parts
            yield Address(group, kind, namespace or None, "_".join(name).replace("__", ":"))


def _labelled_owner(resource: Resource, group: str, kind: str) -> Address | None:
    name, namespace = (label(resource.body, f"{group}/{key}") for key in ("name", "namespace"))
    # A release also labels its hooks and the files in crds/, which Helm does not track.
    is_tracked = kind != HELM_RELEASE[1] or annotation(resource.body, HELM_RELEASE_NAME)
    return Address(group, kind, namespace, name) if name and is_tracked else None
