"""Recognise an object that SOPS has encrypted. topoplan holds no key and decrypts nothing."""

import re
from typing import Final

from diffs.model.values import UNKNOWN_PATTERN, Object, dig

CIPHERTEXT: Final = re.compile(r"ENC\[AES256_GCM,data:[\w+/=,:]*\]", re.ASCII)
UNKNOWN_OR_CIPHERTEXT: Final = re.compile(f"{UNKNOWN_PATTERN.pattern}|{CIPHERTEXT.pattern}")
# The sops-secrets-operator's SopsSecret is stored encrypted, so `sops` is one of its fields.
_OPERATOR_GROUP: Final = "isindir.github.com/"


def is_encrypted(body: Object | None) -> bool:
    is_stored_encrypted = str(dig(body, "apiVersion")).startswith(_OPERATOR_GROUP)
    return dig(body, "sops", "mac") is not None and not is_stored_encrypted


def without_sops_block(body: Object) -> Object:
    return {key: value for key, value in body.items() if key != "sops"}
