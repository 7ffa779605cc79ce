"""Encryption at rest, and keys for digests."""

import hmac
import os
from functools import cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

from dashboard.core.errors import ServiceError
from dashboard.core.models import KeyCheck

_ID_BYTES = 8
_NONCE_BYTES = 12


class DecryptionError(ServiceError):
    status = 500


def derive_key(purpose: str) -> bytes:
    """A key for HMACs. The database names the digest key, so all processes change it together."""
    return _derive(digest_key_in_use(), purpose)


def digest_key_in_use() -> str:
    sealed = KeyCheck.objects.values_list("sealed", flat=True).first()
    named = fingerprint(settings.DIGEST_KEYS[0]) if sealed is None else decrypt(sealed)
    for key in settings.DIGEST_KEYS:
        if hmac.compare_digest(fingerprint(key), named):
            return str(key)
    raise DecryptionError("Stored data needs a key that TOPOPLAN_DIGEST_KEY does not hold.")


def fingerprint(digest_key: str) -> bytes:
    return _derive(digest_key, "key check")


def encrypt(plain: bytes) -> bytes:
    """The key's id, a nonce, and the AES-256-GCM ciphertext. Store it in a SealedField."""
    key_id, cipher = _cipher(settings.ENCRYPTION_KEYS[0])
    nonce = os.urandom(_NONCE_BYTES)
    return key_id + nonce + cipher.encrypt(nonce, plain, key_id)


def decrypt(sealed: bytes | memoryview) -> bytes:
    view = memoryview(sealed)
    key_id, body = bytes(view[:_ID_BYTES]), view[_ID_BYTES:]
    cipher = dict(map(_cipher, settings.ENCRYPTION_KEYS)).get(key_id)
    if cipher is None:
        raise DecryptionError("Stored data needs a key that TOPOPLAN_ENCRYPTION_KEY does not hold.")
    try:
        return cipher.decrypt(body[:_NONCE_BYTES], body[_NONCE_BYTES:], key_id)
    except (InvalidTag, ValueError):
        raise DecryptionError("Stored data is damaged and cannot be decrypted.") from None


def uses_newest_key(sealed: bytes | memoryview) -> bool:
    return bytes(sealed[:_ID_BYTES]) == _cipher(settings.ENCRYPTION_KEYS[0])[0]


def _derive(key: str, purpose: str) -> bytes:
    return hmac.digest(key.encode(), purpose.encode(), "sha256")


@cache
def _cipher(key: str) -> tuple[bytes, AESGCM]:
    return _derive(key, "key id")[:_ID_BYTES], AESGCM(_derive(key, "encryption"))
