"""A shard's findings as encrypted bytes, and back."""

import io
import pickle
import zlib
from collections.abc import Callable
from dataclasses import fields
from operator import attrgetter
from typing import Any

from dashboard.core.crypto import decrypt, encrypt
from diffs.model.change import Change, FieldChange
from diffs.model.findings import Findings
from diffs.model.provenance import Cause, Origin


def _by_constructor(kind: type) -> Callable[[Any], Any]:
    values = attrgetter(*(field.name for field in fields(kind)))
    return lambda item: (kind, values(item))


# pickle's own way with slotted dataclasses is several times as slow, and these are the many.
_REDUCERS: dict[type, Callable[[Any], Any]] = {
    kind: _by_constructor(kind) for kind in (Change, FieldChange, Origin, Cause)
}


def seal(findings: Findings) -> bytes:
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = _REDUCERS
    pickler.dump(findings)
    return encrypt(zlib.compress(buffer.getbuffer(), 1))


def unseal(sealed: bytes) -> Findings:
    # Unpickling is safe here: decryption proves that one of our workers wrote the bytes.
    findings: Findings = pickle.loads(zlib.decompress(decrypt(sealed)))
    return findings
