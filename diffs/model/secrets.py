"""Which names suggest that their value is a secret."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_ENDING = re.compile(
    r"(password|passwd|passphrase|secret|token|credential"
    r"|(api|access|private|secret|signing|encryption|license|auth|master)key)s?\Z"
)
_CREDENTIAL_ENDING = re.compile(
    r"(password|passwd|passphrase|token|apikey|privatekey|clientsecret|secretaccesskey)\Z"
)
_SECRET_WORDS = frozenset({"pass", "pwd", "pw", "creds", "dsn"})
# A name that ends like this describes or points to a secret without holding it.
_POINTER_WORDS = frozenset(
    {"name", "namespace", "ref", "file", "path", "dir", "ttl", "enabled", "length", "seconds"}
)


@lru_cache(maxsize=4096)
def names_a_secret(name: str) -> bool:
    """True for DB_PASSWORD, apiKey and GITHUB_TOKEN; false for secretName and TOKEN_FILE."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or words[-1] in _POINTER_WORDS:
        return False
    return not _SECRET_WORDS.isdisjoint(words) or any(
        _SECRET_ENDING.search("".join(words[: end + 1])) for end in range(len(words))
    )


@lru_cache(maxsize=4096)
def is_credential_field(key: str) -> bool:
    """Stricter, for map keys: in Kubernetes APIs `secret` and `secretKey` are mostly references."""
    words = [word.lower() for word in _WORD.findall(key)]
    if key.isupper():
        return names_a_secret(key)
    return _CREDENTIAL_ENDING.search("".join(words)) is not None
