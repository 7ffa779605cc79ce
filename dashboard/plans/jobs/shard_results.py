"""Stores a shard's result as encrypted bytes, and reads it back."""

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
    """The findings of one shard by batch, and the whole plan's unit count as that shard saw it."""

    unit_count: int
    batches: dict[int, Findings]


def _by_constructor(kind: type) -> Callable[[Any], Any]:
    values = attrgetter(*(field.name for field in fields(kind)))
    return lambda item: (kind, values(item))


# pickle's default for slotted dataclasses is several times slower, and these are the most numerous.
# Fields are stored by position, so add new fields last, with a default.
_REDUCERS: dict[type, Callable[[Any], Any]] = {
    kind: _by_constructor(kind) for kind in (Change, FieldChange, Origin, Cause)
}


def seal(result: ShardResult) -> bytes:
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = _REDUCERS
    pickler.dump(result)
    return encrypt(zlib.compress(buffer.getbuffer(), 1))


def unseal(sealed: bytes) -> ShardResult:
    # Unpickling is safe here: decryption proves that one of our workers wrote the bytes.
    result: ShardResult = pickle.loads(zlib.decompress(decrypt(sealed)))
    return result
