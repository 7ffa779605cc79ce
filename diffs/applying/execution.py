"""Carry out the writes of a plan, one at a time, and read them back."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Final

from diffs.applying.checking import check_deleted, check_written
from diffs.applying.journal import Check
from diffs.applying.work import Work
from diffs.compare.fields import field_changes
from diffs.kube.connection import Connection, seconds_from_environment
from diffs.kube.dry_run import ServerDryRun
from diffs.kube.reader import Reader
from diffs.kube.upload import CRD, Upload
from diffs.kube.writer import (
    ChangedError,
    ClusterWriter,
    PartialError,
    UnknownFateError,
    WriteError,
)
from diffs.merge.helper import PatchHelper, PatchHelperFactory
from diffs.merge.intent import filter_intent
from diffs.merge.two_way import TwoWayMerge
from diffs.model.baseline import Store
from diffs.model.change import FieldChange, Op
from diffs.model.errors import TopoplanError
from diffs.model.outcome import Outcome
from diffs.model.paths import Path
from diffs.model.resource import Address, Resource
from diffs.model.values import Json, Object, as_list, dig
from diffs.model.wording import some_of

# How long a new kind may take to be served, and a cache in the server to see an earlier write.
SERVED_SECONDS: Final = 120
SETTLED_SECONDS: Final = 5
_RECHECKS: Final = 3
_DELETION_VARIABLE: Final = "TOPOPLAN_DELETION_TIMEOUT"
_DELETION_SECONDS: Final = 120
# The control plane runs these finalizers itself, so it needs nothing that a plan could delete.
_BUILT_IN_FINALIZERS: Final = ("kubernetes.io/", "customresourcecleanup.apiextensions.k8s.io")


class Execution:
    """Writes to one cluster. Without `emulated`, objects are written as two-way merges."""

    def __init__(
        self, connection: Connection, submitted: Store, emulated: PatchHelperFactory | None
    ) -> None:
        self._connection, self._upload, self._emulated = connection, Upload(submitted), emulated
        self._written: dict[Address, tuple[Work, Object]] = {}
        self._deletion_seconds = seconds_from_environment(_DELETION_VARIABLE, _DELETION_SECONDS)
        self._reconnect()

    def _reconnect(self) -> None:
        """Forget which kinds are served, and any failure to connect."""
        self._reader = Reader(self._connection)
        self._writer = ClusterWriter(self._connection, self._reader)

    def perform(self, work: Work) -> None:
        """Write one object. After any error but UnknownFateError or PartialError, it is intact."""
        address = work.resource.address
        if work.change.action == "delete":
            self._writer.delete(work.resource.body)
            self._written[address] = work, work.resource.body
            return
        self._await_kind(work.resource)
        if work.original is not None and work.change.action == "replace":
            written = self._recreate(work, Resource(work.original))
            work = replace(work, original=None)
        else:
            written = self._write(work)
        self._written[address] = work, written
        if address[:2] == CRD:
            self._await_established(work.resource)

    def await_deletions(self, works: Iterable[Work]) -> dict[str, str]:
        """Wait for the finalizers of deleted objects. Say by address why any are still there."""
        waiting = [(work, r) for work in works for r in (work.resource, *work.dependents)]
        reasons: dict[str, str] = {}

        def are_gone() -> bool:
            reasons.clear()
            held = [(w, r, why) for w, r in waiting if (why := self._why_still_there(r))]
            waiting[:] = [(work, resource) for work, resource, _ in held]
            for work, resource, why in held:
                subject = "it" if resource is work.resource else resource.address
                opening = f"The deletion was accepted, but after {self._deletion_seconds} seconds"
                reasons.setdefault(work.change.address, f"{opening} {subject} {why}.")
            return not held

        _poll(are_gone, self._deletion_seconds)
        return reasons

    def _why_still_there(self, deleted: Resource) -> str | None:
        try:
            current = self._fetch(deleted)
        except TopoplanError as error:
            self._reconnect()
            return f"cannot be read: {str(error).rstrip('.')}"
        if current is None or _is_another(current, deleted):
            return None
        if not dig(current, "metadata", "deletionTimestamp"):
            return "has not been deleted by its controller"
        finalizers = as_list(dig(current, "metadata", "finalizers"))
        held = [name for name in finalizers if not name.startswith(_BUILT_IN_FINALIZERS)]
        return f"is still held by the finalizer {some_of(held)}" if held else None

    def _recreate(self, work: Work, old: Resource) -> Object:
        def is_gone() -> bool:
            current = self._fetch(old)
            return current is None or _is_another(current, old)

        self._writer.delete(old.body)
        try:
            if not _poll(is_gone, self._deletion_seconds):
                raise WriteError(f"It was still there after {self._deletion_seconds} seconds.")
            return self._write(replace(work, original=None))
        except UnknownFateError:
            raise
        except TopoplanError as error:
            raise PartialError(f"It was deleted, but not created again: {error}") from None

    def read_back(self) -> Iterator[Check]:
        self._reconnect()
        for work, written in self._written.values():
            check = check_deleted if work.change.action == "delete" else check_written
            try:
                yield check(work, written, self._fetch(Resource(written)))
            except TopoplanError as error:
                yield Check(work.change.address, None, f"It could not be read back: {error}")

    def _write(self, work: Work) -> Object:
        """Write the object. If it changed meanwhile, retry while the edit is still as planned."""
        if not work.resource.metadata.get("name"):  # An apply request needs a name.
            body = filter_intent(work.resource.body, work.options)
            return self._writer.create(body, work.options.field_manager)
        helper = self._helper_when_ready(work)
        for _ in range(_RECHECKS):
            try:
                return helper.patch()
            except ChangedError as error:
                helper = self._helper(work, error.current)
                if not self._is_as_planned(work, error.current, helper.outcome):
                    raise
        raise WriteError("It keeps being changed by someone else.")

    def _is_as_planned(self, work: Work, current: Object | None, outcome: Outcome) -> bool:
        if current is None or outcome.error or outcome.conflicts != work.change.conflicts:
            return False
        if work.original is None:
            # Controllers fill a new namespace at once, for example with its default account.
            address = Address("", "Namespace", None, work.resource.namespace or "")
            return address in self._written and self._written[address][0].original is None
        if dig(current, "metadata", "uid") != dig(work.original, "metadata", "uid"):
            return False
        return _edits(work.change.fields) == _edits(field_changes(outcome.before, outcome.after))

    def _helper_when_ready(self, work: Work) -> PatchHelper:
        """Repeat the dry run until the server's caches have seen what this object needs."""
        resource = work.resource
        needed = [
            self._upload.definition_of(resource.address),
            *self._upload.named_by(resource.body),
        ]
        helper = self._helper(work, work.original)
        if helper.outcome.error and any(r and r.address in self._written for r in needed):
            _poll(lambda: self._helper(work, work.original).outcome.error is None, SETTLED_SECONDS)
        return helper

    def _helper(self, work: Work, original: Object | None) -> PatchHelper:
        factory: PatchHelperFactory = TwoWayMerge(self._writer)
        if self._emulated is not None:
            stored = Store([Resource(original)] if original else [])
            factory = ServerDryRun(self._reader, stored, self._emulated, Store(), self._writer)
        return factory(original, work.resource.body, work.options)

    def _await_kind(self, resource: Resource) -> None:
        packages = (p for p in self._upload.packages() if p.address in self._written)
        definition = self._upload.definition_of(resource.address) or next(packages, None)

        def is_served() -> bool:
            if self._reader.discovery.exact(resource.api_version, resource.kind):
                return True
            self._reconnect()
            return False

        if definition and not _poll(is_served, SERVED_SECONDS):
            raise WriteError(
                f"{definition.address} did not start to serve {resource.kind} in time."
            )

    def _await_established(self, definition: Resource) -> None:
        conditions: dict[str, Object] = {}

        def is_decided() -> bool:
            found = as_list(dig(self._fetch(definition), "status", "conditions"))
            conditions.update({condition["type"]: condition for condition in found})
            states = {(name, found.get("status")) for name, found in conditions.items()}
            return not states.isdisjoint({("NamesAccepted", "False"), ("Established", "True")})

        try:
            _poll(is_decided, SERVED_SECONDS)
        except TopoplanError as error:
            raise PartialError(f"It was written, but could not be watched: {error}") from None
        if dig(conditions, "Established", "status") != "True":
            why = dig(conditions, "NamesAccepted", "message") or "the server gave no reason"
            raise PartialError(f"It was written, but did not become established: {why}.")

    def _fetch(self, resource: Resource) -> Object | None:
        endpoint = self._reader.discovery.find(resource.group, resource.kind, resource.api_version)
        return self._reader.fetch(endpoint, resource.address) if endpoint else None


def _is_another(current: Object, deleted: Resource) -> bool:
    """A plan shows no uid, so an object that only the plan names is known by its name alone."""
    return deleted.metadata.get("uid") not in (None, dig(current, "metadata", "uid"))


def _edits(fields: Iterable[FieldChange]) -> dict[tuple[Path, Op], Json]:
    return {(field.path, field.op): (field.before, field.after) for field in fields}


def _poll(is_ready: Callable[[], bool], seconds: float) -> bool:
    deadline, pause = time.monotonic() + seconds, 0.05
    while not is_ready():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
        pause = min(2 * pause, 1)
    return True
