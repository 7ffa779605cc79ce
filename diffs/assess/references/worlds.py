"""Present one scope's objects before and after the edit, and read only the kinds asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final, TypeAlias

from diffs.assess.references.table import REFERRERS, GroupKind
from diffs.model.baseline import Baseline, Store
from diffs.model.change import Change
from diffs.model.errors import UnreadableError
from diffs.model.paths import leaves
from diffs.model.resource import Address, Resource, group_of
from diffs.model.scopes import in_scope
from diffs.model.values import UNKNOWN_PATTERN, Json, Object
from diffs.model.wording import some_of

Bodies: TypeAlias = dict[Address, Object]
_WRITTEN: Final = ("create", "update", "replace")
_DEPLOYERS: Final = ("HelmRelease", "Kustomization", "Application", "ApplicationSet")


@dataclass(frozen=True)
class Stored:
    """What a scope holds before the edit."""

    baseline: Baseline
    submitted: Store
    # Derived objects that stay as they are. A base revision does not have them.
    derived: Sequence[Object] = ()
    # For a live cluster: lists a kind in one namespace, as the whole cluster may be too large.
    list_namespace: Callable[[str, str, str | None], Sequence[Resource]] | None = None
    _listed: dict[GroupKind, dict[str | None, Bodies]] = field(default_factory=dict)

    @property
    def is_live(self) -> bool:
        return self.list_namespace is not None

    def is_readable(self, address: Address) -> bool:
        """Keep from reading a cluster's other Secrets, which would end up in snapshots."""
        return not self.is_live or address.kind != "Secret" or address in self.submitted

    def get(self, address: Address) -> Object | None:
        with suppress(UnreadableError):
            if self.is_readable(address) and (found := self.baseline.get(address)):
                return found.body
        return self._derived.get(address)

    def of_kind(self, kind: GroupKind, namespace: str | None) -> Bodies:
        """List a kind in a namespace, or everywhere for None."""
        if kind not in self._listed:
            listed = self._listed[kind] = {} if self.is_live else {None: self._list(kind, None)}
            for address, body in listed.get(None, {}).items():
                if address.namespace:
                    listed.setdefault(address.namespace, {})[address] = body
        if self.is_live and namespace not in self._listed[kind]:
            self._listed[kind][namespace] = self._list(kind, namespace)
        return self._listed[kind].get(namespace, {})

    def _list(self, kind: GroupKind, namespace: str | None) -> Bodies:
        try:
            if self.list_namespace:
                found = self.list_namespace(*kind, namespace)
            else:
                found = self.baseline.of_kind(*kind)
            bodies = {resource.address: resource.body for resource in found}
        except UnreadableError:  # The submitted objects may still be read one by one.
            addresses = (resource.address for resource in self.submitted.of_kind(*kind))
            wanted = (a for a in addresses if namespace in (None, a.namespace))
            bodies = {address: body for address in wanted if (body := self.get(address))}
        derived = self._derived.items()
        return {a: b for a, b in derived if a[:2] == kind and namespace in (None, a[2])} | bodies

    @cached_property
    def _derived(self) -> Bodies:
        return {Address.of(body): body for body in self.derived}


class Side:
    """The stored objects, with the edited ones as they are on one side. None is absent."""

    def __init__(
        self, stored: Stored, edited: Mapping[Address, Object | None], lost: Iterable[str] = ()
    ) -> None:
        self._stored, self._edited, self._lost_namespaces = stored, edited, frozenset(lost)
        self._by_place: dict[tuple[GroupKind, str | None], list[Address]] = {}
        self._listed: dict[tuple[GroupKind, str | None], Bodies] = {}
        for address in edited:
            for namespace in {address.namespace, None}:
                self._by_place.setdefault((address[:2], namespace), []).append(address)

    def get(self, address: Address) -> Object | None:
        if address.namespace in self._lost_namespaces:
            return None
        return self._edited[address] if address in self._edited else self._stored.get(address)

    def of_kind(self, kind: GroupKind, namespace: str | None) -> Bodies:
        if (kind, namespace) not in self._listed:
            self._listed[kind, namespace] = self._list(kind, namespace)
        return self._listed[kind, namespace]

    def _list(self, kind: GroupKind, namespace: str | None) -> Bodies:
        bodies = self._stored.of_kind(kind, namespace).copy()
        for address in self._by_place.get((kind, namespace), ()):
            if body := self._edited[address]:
                bodies[address] = body
            else:
                bodies.pop(address, None)
        if lost := self._lost_namespaces:
            return {address: body for address, body in bodies.items() if address[2] not in lost}
        return bodies


class Worlds:
    """`unknown` holds the addresses whose effect is unknown, `moved` what other scopes create."""

    def __init__(
        self,
        scope: str | None,
        stored: Stored,
        changes: Iterable[Change],
        unknown: Iterable[str | None] = (),
        moved: Mapping[Address, str | None] | None = None,
    ) -> None:
        self.scope, self.stored = scope, stored
        self._unknown, self._moved = frozenset(unknown), moved or {}
        # A renamed object is here under both of its names.
        self.edits: dict[Address, Change] = {}
        self.forgotten: set[Address] = set()
        self.rejected: set[Address] = set()
        old: dict[Address, Object | None] = {}
        new: dict[Address, Object | None] = {}
        for change in changes:
            address = address_of(change)
            if change.action == "forget":
                self.forgotten.add(address)
            elif change.action == "rejected" and change.after:
                # The plan is blocked already, so judge what relies on this edit as it was meant.
                self.rejected.add(address)
                new[address] = change.after
            elif change.action == "delete":
                self.edits.setdefault(address, change)
                old[address] = change.before
                new.setdefault(address, None)
            elif change.action in _WRITTEN and change.after and change.fidelity != "unknown":
                self.edits[address], new[address] = change, change.after
                earlier = address._replace(name=change.details.get("previous_name", address.name))
                old.setdefault(address, None)
                old[earlier] = change.before or old.get(earlier)
                if earlier != address and not change.details.get("previous_kept"):
                    self.edits.setdefault(earlier, change)
                    new.setdefault(earlier, None)
        lost = {a.name for a, body in new.items() if a[:2] == ("", "Namespace") and body is None}
        self.before, self.after = Side(stored, old), Side(stored, new, lost)
        self._sides = {address: (old[address], self.after.get(address)) for address in self.edits}

    def edited(self, *kinds: str) -> Iterator[tuple[Address, Object | None, Object | None]]:
        """Yield each edited object of these kinds, or of any kind, with its two bodies."""
        return ((a, *sides) for a, sides in self._sides.items() if not kinds or a.kind in kinds)

    def addresses(self, *addresses: Address) -> tuple[str, ...]:
        """Spell addresses as the plan does. A renamed object has the address of its change."""
        spelt = (self.edits[a].address if a in self.edits else self.spell(a) for a in addresses)
        return tuple(dict.fromkeys(spelt))

    def spell(self, address: Address) -> str:
        return in_scope(self.scope, str(address))

    def possible_source(self, lost: Address) -> str | None:
        """Name a part of the edit that may bring a deleted object back, out of our sight."""
        if (scope := self._moved.get(lost)) and scope != self.scope:
            return f"the scope {scope}"
        maker = self._custom_mentions.get((lost.namespace, lost.name))
        if maker is None or maker.kind == lost.kind:
            maker = self._unknown_deployer
        return maker and title(maker)

    @cached_property
    def _unknown_deployer(self) -> Address | None:
        written = (address for address, _, new in self.edited(*_DEPLOYERS) if new)
        return next((a for a in written if self.edits[a].address in self._unknown), None)

    @cached_property
    def _custom_mentions(self) -> dict[tuple[str | None, str], Address]:
        """Map each name in a new object of an unfamiliar kind to it: its operator may make that."""
        return {
            (address.namespace, leaf): address
            for address, old, new in self.edited()
            if new and not old and address[:2] not in REFERRERS and _may_make_objects(address)
            for _, leaf in leaves([address.name, new.get("spec")])
            if isinstance(leaf, str)
        }


def _may_make_objects(address: Address) -> bool:
    is_custom = "." in address.group and not address.group.endswith((".k8s.io", "cluster.x-k8s.io"))
    return is_custom and not address.kind.endswith(("Monitor", "Rule", "Policy"))


def is_unknown(value: Json) -> bool:
    """Tell whether a value holds something that is filled in or decrypted only on apply."""
    text = str(value)
    return "${" in text or "ENC[" in text or bool(UNKNOWN_PATTERN.search(text))


def address_of(change: Change) -> Address:
    return Address(group_of(change.api_version or ""), change.kind, change.namespace, change.name)


def title(address: Address) -> str:
    return f"{address.kind} {'/'.join(filter(None, address[2:]))}"


def titles(addresses: Iterable[Address]) -> str:
    return some_of(sorted(set(map(title, addresses))))
