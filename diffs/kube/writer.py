"""Write and delete a plan's objects. No other module changes a cluster for a plan."""

import random
import time
from collections.abc import Callable
from typing import Final

from diffs.kube.client_side import annotation_owners, migrated_entries
from diffs.kube.connection import APPLY, JSON, MERGE_PATCH, Connection, Method, Response
from diffs.kube.discovery import Endpoint
from diffs.kube.failures import NoAnswerError
from diffs.kube.reader import DELETE_OPTIONS, Reader, write_query
from diffs.kube.refusals import DUPLICATE_KEYS, classify, precondition_failed
from diffs.merge.fields import managed
from diffs.merge.managers import KUBECTL, LAST_APPLIED_KEEPER, encode_last_applied
from diffs.model.errors import TopoplanError
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.resource import LAST_APPLIED, Address, without_server_fields
from diffs.model.values import Json, Object, dig, same

_CHURN_ATTEMPTS: Final = 50
# An apply ignores the resourceVersion when it creates, and no stored object has this one.
_MUST_BE_ABSENT: Final = "1"


class WriteError(TopoplanError):
    """Nothing was written. The message is the server's, and may quote the object."""


class ChangedError(WriteError):
    """Nothing was written, because the object is no longer the one that was compared."""

    def __init__(self, current: Object | None) -> None:
        super().__init__("It was changed by someone else since it was planned.")
        self.current = current


class UnknownFateError(TopoplanError):
    """The write was sent, and may or may not have happened."""


class PartialError(TopoplanError):
    """The object was written, but what had to follow was not done."""


class ClusterWriter:
    """A Writer that refuses if more than the status has changed since the original was read."""

    def __init__(self, connection: Connection, reader: Reader) -> None:
        self._connection = connection.for_writing()
        self._reader = reader

    def create(self, body: Object, field_manager: str) -> Object:
        path = self._endpoint(body).collection(Address.of(body).namespace)
        response = self._send("POST", path, write_query(field_manager), body)
        if response.status == 409:
            raise ChangedError(self._fetch(body))
        return _accepted(response)

    def merge_patch(self, original: Object, patch: Object, field_manager: str) -> Object:
        query = write_query(field_manager)
        return self._patch(original, original, lambda _: patch, query, MERGE_PATCH)

    def apply(
        self, original: Object | None, body: Object, field_manager: str, force: bool
    ) -> Object:
        query = write_query(field_manager, force)
        stored = self._patch(body, original, lambda _: body, query, APPLY)
        try:
            if annotation_owners(stored):
                stored = self._migrate(stored, field_manager)
                stored = self._patch(body, stored, lambda _: body, query, APPLY, strict=False)
            # For kubectl the server copies the request into the annotation, preconditions and all.
            if field_manager == KUBECTL and _annotation(stored):
                stored = self._keep_annotation(stored, encode_last_applied(body))
        except TopoplanError as error:
            what = "It was applied, but its client-side history was not brought up to date"
            raise PartialError(f"{what}: {error}") from None
        return stored

    def create_client_side(self, body: Object, field_manager: str) -> Object:
        """Create an object as a client-side apply does, which accepts two env items of one name."""
        try:
            return self.apply(None, body, field_manager, force=False)
        except WriteError as error:
            if DUPLICATE_KEYS not in str(error):
                raise
        return self.create(body, field_manager)

    def delete(self, original: Object) -> None:
        """Delete that very object, and not another that has taken its name."""
        path = self._endpoint(original).path(Address.of(original))
        options = {**DELETE_OPTIONS, "preconditions": {"uid": original["metadata"]["uid"]}}
        response = self._send("DELETE", path, {}, options)
        if response.status == 409 and "Precondition failed" in response.message:
            raise ChangedError(self._fetch(original))
        if not response.not_found:
            _accepted(response)

    def _migrate(self, stored: Object, manager: str) -> Object:
        if manager == KUBECTL and not annotation_owners(stored, managed.APPLY):
            stored = self._keep_annotation(stored, _annotation(stored))

        def new_owners(current: Object | None) -> Object:
            return {"metadata": {"managedFields": migrated_entries(current or stored, manager)}}

        query = write_query(manager)
        return self._patch(stored, stored, new_owners, query, MERGE_PATCH, strict=False)

    def _keep_annotation(self, stored: Object, text: str) -> Object:
        """Keep last-applied under a separate manager, as kubectl does for client-side apply."""
        note = {key: stored[key] for key in ("apiVersion", "kind")}
        note["metadata"] = {"name": Address.of(stored).name, "annotations": {LAST_APPLIED: text}}
        query = write_query(LAST_APPLIED_KEEPER, force=True)
        return self._patch(stored, stored, lambda _: note, query, APPLY, strict=False)

    def _patch(
        self,
        target: Object,
        original: Object | None,
        make_patch: Callable[[Object | None], Object],
        query: dict[str, str],
        content_type: str,
        strict: bool = True,
    ) -> Object:
        """Patch if the object is unchanged or, without `strict`, if it still has the same uid."""
        path = self._endpoint(target).path(Address.of(target))
        compared = _substance if strict else _uid
        for attempt in range(_CHURN_ATTEMPTS):
            version = dig(original, "metadata", "resourceVersion") or _MUST_BE_ABSENT
            # A null uid drops any that the manifest has.
            guard = {"metadata": {"resourceVersion": version, "uid": _uid(original)}}
            patch = apply_merge_patch(make_patch(original), guard)
            response = self._send("PATCH", path, query, patch, content_type)
            if not precondition_failed(response) and not (original and response.not_found):
                return _accepted(response)
            time.sleep(random.uniform(0, 0.002 * attempt))
            current = self._fetch(target)
            if not same(compared(current), compared(original)):
                raise ChangedError(current)
            if same(current, original):
                raise WriteError(response.message)  # It is about some other object.
            original = current
        raise WriteError("Its status changes too often for a write to get through.")

    def _send(
        self, method: Method, path: str, query: Object, body: Object, content_type: str = JSON
    ) -> Response:
        try:
            return self._connection.request(method, path, query, body, content_type)
        except NoAnswerError as error:
            raise UnknownFateError(str(error)) from None

    def _fetch(self, body: Object) -> Object | None:
        return self._reader.fetch(self._endpoint(body), Address.of(body))

    def _endpoint(self, body: Object) -> Endpoint:
        endpoint = self._reader.discovery.exact(body["apiVersion"], body["kind"])
        if endpoint is None:
            raise WriteError(f"The cluster does not serve {body['kind']} in {body['apiVersion']}.")
        return endpoint


def _accepted(response: Response) -> Object:
    if response.ok and response.body:
        return response.body
    refused_early = response.status in range(300, 500) or "calling webhook" in response.message
    if refused_early or classify(response) == "rejected":
        raise WriteError(response.message)
    raise UnknownFateError(response.message)


def _annotation(body: Object) -> str:
    return str(dig(body, "metadata", "annotations", LAST_APPLIED) or "")


def _uid(body: Object | None) -> Json:
    return dig(body, "metadata", "uid")


def _substance(body: Object | None) -> Json:
    """Collect what a write's result depends on: the uid, the content and the field owners."""
    owners = {
        f"{entry.get('manager')} {entry.get('operation')} {entry.get('subresource')}": fields
        for entry in managed.entries_of(body)
        if entry.get("subresource") != "status"
        and (fields := {k: v for k, v in entry.get("fieldsV1", {}).items() if k != "f:status"})
    }
    return body and [_uid(body), without_server_fields(body), owners]
