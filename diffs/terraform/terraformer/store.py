"""Where a workspace is kept: three objects under Gardener's names, and a Lease as its lock."""

import gzip
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Final, Literal, Protocol, TypeAlias

from diffs.model.errors import InputError
from diffs.model.values import Object, as_list, as_map, dig
from diffs.terraform.terraformer.configuration import (
    Files,
    check_files,
    from_key,
    holds_values,
    to_key,
)
from diffs.terraform.terraformer.errors import LockedError, TerraformerError
from diffs.terraform.terraformer.state import is_ahead

StateKind: TypeAlias = Literal["Secret", "ConfigMap"]

STATE_KEY: Final = "terraform.tfstate"
_LEASE: Final = ("coordination.k8s.io/v1", "Lease")
_GARDENER_FINALIZER: Final = "gardener.cloud/terraformer"
# An object holds at most 1 MiB. A state that needs it is compressed.
_LARGEST_PLAIN_STATE: Final = 1_000_000
_GZIP_MAGIC: Final = b"\x1f\x8b"
_LABEL: Final = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"


class ObjectStore(Protocol):
    """Kubernetes objects. Any failure but those named is a TopoplanError."""

    def get(self, api_version: str, kind: str, namespace: str, name: str) -> Object | None: ...

    def put(self, body: Object) -> Object | None:
        """Replace at the body's resourceVersion, or create if it has none. None on a conflict."""

    def delete(self, body: Object) -> None:
        """Delete the object with this uid, if it is still there."""


@dataclass(frozen=True, slots=True)
class StoredState:
    """`holder` is the object to write back to, at the version that was read."""

    content: bytes
    holder: Object
    exists: bool


def workspace_label(purpose: str, namespace: str, name: str) -> str:
    prefix = f"{name}.{purpose}"
    named = re.fullmatch(rf"{_LABEL}(\.{_LABEL})+", prefix) and len(prefix) < 240
    if not named or not re.fullmatch(_LABEL, namespace):
        raise InputError("a workspace's purpose, namespace and name must be DNS names")
    return f"{namespace}/{prefix}"


class Workspace:
    def __init__(
        self, store: ObjectStore, purpose: str, namespace: str, name: str, state_kind: StateKind
    ) -> None:
        self.label = workspace_label(purpose, namespace, name)
        prefix = f"{name}.{purpose}"
        self._store = store
        self._state_kind = state_kind
        self.namespace = namespace
        self.configuration_name = f"{prefix}.tf-config"
        self.variables_name = f"{prefix}.tf-vars"
        self.state_name = f"{prefix}.tf-state"
        self.lock_name = f"{prefix}.tf-lock"

    def parts_present(self) -> list[bool]:
        """Whether the configuration, the variables and the state exist."""
        return [*(body is not None for body in self._file_holders()), self.read_state().exists]

    def read_files(self) -> Files:
        holders = self._file_holders()
        return {from_key(key): value for body in holders for key, value in _data(body).items()}

    def write_files(self, files: Files) -> None:
        check_files(files)
        for kind, name in (("ConfigMap", self.configuration_name), ("Secret", self.variables_name)):
            data = {to_key(p): v for p, v in files.items() if holds_values(p) == (kind == "Secret")}
            self._put(self._get(kind, name) or self._blank(kind, name), data)

    def read_state(self) -> StoredState:
        """A Secret's state comes first. Gardener's ConfigMap is read until there is one."""
        secret, config_map = (self._get(kind, self.state_name) for kind in ("Secret", "ConfigMap"))
        ours, gardeners = _state_in(secret), _state_in(config_map)
        if ours and gardeners and is_ahead(gardeners, ours):
            raise TerraformerError(
                f"The state of {self.label} is in both a Secret and a ConfigMap, and the ConfigMap"
                " is newer or unrelated. Delete the one that is out of date."
            )
        kind = "Secret" if ours else self._state_kind
        holder = (secret if kind == "Secret" else config_map) or self._blank(kind, self.state_name)
        return StoredState(ours or gardeners, holder, exists=bool(secret or config_map))

    def write_state(self, previous: StoredState, content: bytes) -> StoredState:
        packed = gzip.compress(content, mtime=0) if len(content) > _LARGEST_PLAIN_STATE else content
        holder = previous.holder
        # Its version moves for a new label too, or for a write whose answer was lost.
        current = self._get(holder["kind"], self.state_name)
        if current and _state_in(current) in (_state_in(holder), content):
            holder = current
        return StoredState(content, self._put(holder, {STATE_KEY: packed}), exists=True)

    def ensure_state(self) -> None:
        state = self.read_state()
        if not state.exists:
            self.write_state(state, b"")

    def delete(self) -> None:
        """Gardener's copy of the state goes before ours, or it would come back into force."""
        states = (self._get(kind, self.state_name) for kind in ("ConfigMap", "Secret"))
        for body in filter(None, (*states, *self._file_holders())):
            finalizers = as_list(body["metadata"].get("finalizers"))
            if _GARDENER_FINALIZER in finalizers:
                finalizers.remove(_GARDENER_FINALIZER)
                self._put(body, _data(body))
            self._store.delete(body)

    def lock(self, holder: str) -> Object:
        """The lock does not expire: a run that died may have left changes that no state records."""
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        lease = self._blank(_LEASE[1], self.lock_name, _LEASE[0])
        taken = self._store.put(lease | {"spec": {"holderIdentity": holder, "acquireTime": now}})
        if taken is None:
            self.check_unlocked()
            raise LockedError(f"The state of {self.label} was locked a moment ago; try again.")
        return taken

    def unlock(self, lease: Object | None = None) -> None:
        """Release that lease, or without one whichever is held."""
        if lease := lease or self._lease():
            self._store.delete(lease)

    def check_unlocked(self) -> None:
        if lease := self._lease():
            holder, since = (dig(lease, "spec", key) for key in ("holderIdentity", "acquireTime"))
            raise LockedError(
                f"The state of {self.label} is locked by {holder} since {since}. If that run is"
                f" over, check the state, then delete the Lease {self.lock_name}."
            )

    def _lease(self) -> Object | None:
        return self._store.get(*_LEASE, self.namespace, self.lock_name)

    def _file_holders(self) -> list[Object | None]:
        configuration = self._get("ConfigMap", self.configuration_name)
        return [configuration, self._get("Secret", self.variables_name)]

    def _get(self, kind: str, name: str) -> Object | None:
        return self._store.get("v1", kind, self.namespace, name)

    def _blank(self, kind: str, name: str, api_version: str = "v1") -> Object:
        metadata = {"name": name, "namespace": self.namespace}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata}

    def _put(self, holder: Object, data: Mapping[str, bytes]) -> Object:
        stored = self._store.put(holder | _fields(holder["kind"], data))
        if stored is None:
            name = holder["metadata"]["name"]
            raise TerraformerError(f"Someone else changed the {holder['kind']} {name} meanwhile.")
        return stored


def _fields(kind: str, data: Mapping[str, bytes]) -> Object:
    encoded = {key: b64encode(value).decode() for key, value in data.items()}
    if kind == "Secret":
        return {"data": encoded}
    texts = {}
    for key, value in data.items():
        with suppress(UnicodeDecodeError):
            texts[key] = value.decode()
    return {"data": texts, "binaryData": {k: v for k, v in encoded.items() if k not in texts}}


def _data(body: Object | None) -> dict[str, bytes]:
    plain, encoded = as_map(dig(body, "data")), as_map(dig(body, "binaryData"))
    if dig(body, "kind") == "Secret":
        plain, encoded = {}, plain
    texts = {key: value.encode() for key, value in plain.items()}
    return texts | {key: b64decode(value or "") for key, value in encoded.items()}


def _state_in(body: Object | None) -> bytes:
    content = _data(body).get(STATE_KEY, b"")
    return gzip.decompress(content) if content.startswith(_GZIP_MAGIC) else content
