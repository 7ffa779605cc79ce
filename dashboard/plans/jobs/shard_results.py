"""A shard's findings as encrypted bytes, and back."""

import io
import pickle
import zlib
from collections.abc import Callable
from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple

from dashboard.core.crypto import decrypt, encrypt
from diffs.model.change import Change, FieldChange
from diffs.model.findings import Findings
from diffs.model.provenance import Cause, Origin


class ShardResult(NamedTuple):
    """What one shard found, by batch. `unit_count` is the whole plan's, as it saw it."""

    unit_count: int
    batches: dict[int, Findings]


def _by_constructor(kind: type) -> Callable[[Any], Any]:
    values = attrgetter(*(field.name for field in fields(kind)))
    return lambda item: (kind, values(item))


# pickle's own way with slotted dataclasses is several times as slow, and these are the many.
_REDUCERS: dict[type, Callable[[Any], Any]] = {
    kind: _by_constructor(kind) for kind in (Change, FieldChange, Origin, Cause)
}


def seal(share: ShardResult) -> bytes:
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = _REDUCERS
    pickler.dump(share)
    return encrypt(zlib.compress(buffer.getbuffer(), 1))


def unseal(sealed: bytes) -> ShardResult:
    # Unpickling is safe here: decryption proves that one of our workers wrote the bytes.
    share: ShardResult = pickle.loads(zlib.decompress(decrypt(sealed)))
    return share
