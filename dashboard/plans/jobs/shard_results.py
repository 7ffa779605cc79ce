"""Stores a shard's result as encrypted bytes, and reads it back."""

import pickle
import zlib
from typing import NamedTuple

from dashboard.core.crypto import decrypt, encrypt
from diffs.model.findings import Findings
from diffs.planning.pickling import pickled


class ShardResult(NamedTuple):
    """The findings of one shard by batch, and the whole plan's unit count as that shard saw it."""

    unit_count: int
    batches: dict[int, Findings]


def seal(result: ShardResult) -> bytes:
    return encrypt(zlib.compress(pickled(result), 1))


def unseal(sealed: bytes) -> ShardResult:
    # Unpickling is safe here: decryption proves that one of our workers wrote the bytes.
    result: ShardResult = pickle.loads(zlib.decompress(decrypt(sealed)))
    return result
