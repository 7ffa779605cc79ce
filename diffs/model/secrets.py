"""Which names suggest that their value is a secret."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_ENDING = re.compile(
    r"(password|passwd|passphrase|secret|token|credential"
    r"|(api|access|private|secret|signing|encryption|license|auth|master)key)s?\Z"
)
_CREDENTIAL_ENDING = re.compile(
    r"(password|passwd|passphrase|token|apikey|privatekey|clientsecret"
    r"|secretaccesskey|sharedaccesskey|accountkey)\Z"
)
# Kubernetes fields are in camel case, so with separators these are settings, not references.
_SETTING_ENDING = re.compile(
    r"((secret|signing|encryption|master|license)key|secretkeybase|(db|smtp|admin|root)pass"
    r"|(jwt|app|api|session|cookie|shared|signing|hmac)secret)\Z"
)
_SEPARATED = re.compile(r"[^/]*[_.-][^/]*\Z")
_SECRET_WORDS = frozenset({"pass", "dbpass", "pwd", "pw", "creds", "dsn"})
_SECRET_TAILS = (("authorization",), ("basic", "auth"))
# STRIPE_KEY is a credential; these kinds of key are not.
_OPEN_KEYS = frozenset(
    {"public", "pub", "partition", "sort", "primary", "foreign", "cache", "routing", "label"}
    | {"annotation", "topology", "taint", "toleration", "selector", "config", "map", "object"}
)
# A name that ends like this describes or points to a secret without holding it.
_POINTER_WORDS = frozenset(
    {"name", "namespace", "ref", "file", "path", "dir", "ttl", "enabled", "length", "seconds"}
    | {"len", "size", "count", "limit", "timeout", "expiry", "expiration", "lifetime", "days"}
    | {"minutes", "hours", "provider", "type", "mode", "policy", "issuer", "audience"}
    | {"endpoint", "through"}
)


@lru_cache(maxsize=4096)
def names_a_secret(name: str) -> bool:
    """True for DB_PASSWORD, apiKey and GITHUB_TOKEN; false for secretName and TOKEN_FILE."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or words[-1] in _POINTER_WORDS:
        return False
    if words[-2:] in (["token", "url"], ["token", "uri"]):
        return False
    if name.isupper() and words[1:][-1:] == ["key"] and words[-2] not in _OPEN_KEYS:
        return True
    if any(tuple(words[-len(tail) :]) == tail for tail in _SECRET_TAILS):
        return True
    return not _SECRET_WORDS.isdisjoint(words) or any(
        _SECRET_ENDING.search("".join(words[: end + 1])) for end in range(len(words))
    )


@lru_cache(maxsize=4096)
def is_credential_field(key: str) -> bool:
    """Stricter, for map keys: in Kubernetes APIs `secret` and `secretKey` are mostly references."""
    words = [word.lower() for word in _WORD.findall(key)]
    if key.isupper():
        return names_a_secret(key)
    joined = "".join(words)
    return bool(
        _CREDENTIAL_ENDING.search(joined)
        or (_SEPARATED.match(key) and _SETTING_ENDING.search(joined))
    )
