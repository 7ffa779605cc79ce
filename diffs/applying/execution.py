"""Carry out the writes of a plan, one at a time, and read them back."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Final

from diffs.applying.checking import check_deleted, check_written
from diffs.applying.journal import Check
from diffs.applying.work import Work
from diffs.compare.fields import field_changes
from diffs.kube.connection import Connection
from diffs.kube.dry_run import ServerDryRun
from diffs.kube.reader import Reader
from diffs.kube.upload import CRD, Upload
from diffs.kube.writer import ChangedError, ClusterWriter, PartialError, WriteError
from diffs.merge.helper import PatchHelper, PatchHelperFactory
from diffs.merge.two_way import TwoWayMerge
from diffs.model.baseline import Store
from diffs.model.change import FieldChange, Op
from diffs.model.errors import TopoplanError
from diffs.model.outcome import Outcome
from diffs.model.paths import Path
from diffs.model.resource import Address, Resource
from diffs.model.values import Json, Object, as_list, dig

# How long a new kind may take to be served, and a cache in the server to see an earlier write.
SERVED_SECONDS: Final = 120
SETTLED_SECONDS: Final = 5
_RECHECKS: Final = 3


class Execution:
    """Without `emulated`, objects are written as two-way merges."""

    def __init__(
        self, connection: Connection, submitted: Store, emulated: PatchHelperFactory | None
    ) -> None:
        self._connection, self._upload, self._emulated = connection, Upload(submitted), emulated
        self._written: dict[Address, tuple[Work, Object]] = {}
        self._reconnect()

    def _reconnect(self) -> None:
        """Forget which kinds are served, and any failure to connect."""
        self._reader = Reader(self._connection)
        self._writer = ClusterWriter(self._connection, self._reader)

    def perform(self, work: Work) -> None:
        """Raises UnknownFateError or PartialError. After any other error, nothing was written."""
        address = work.resource.address
        if work.change.action == "delete":
            self._writer.delete(work.resource.body)
            self._written[address] = work, work.resource.body
            return
        self._await_kind(work.resource)
        self._written[address] = work, self._write(work)
        if address[:2] == CRD:
            self._await_established(work.resource)

    def read_back(self) -> Iterator[Check]:
        self._reconnect()
        for work, written in self._written.values():
            check = check_deleted if work.change.action == "delete" else check_written
            try:
                yield check(work, written, self._fetch(work.resource))
            except TopoplanError as error:
                yield Check(work.change.address, None, f"It could not be read back: {error}")

    def _write(self, work: Work) -> Object:
        """A refused precondition wrote nothing. If the edit is still the same one, it goes on."""
        helper = self._settled_helper(work)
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

    def _settled_helper(self, work: Work) -> PatchHelper:
        """Only dry runs are repeated, while the server may not have seen an earlier write."""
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
            raise WriteError(f"{definition.address} gave no kind {resource.kind} in time.")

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
