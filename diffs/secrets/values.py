"""Judge a value by what it is: a switch, a number, a name, a path, a reference, or random."""

import base64
import re
from functools import lru_cache
from typing import Final
from urllib.parse import urlsplit

from diffs.model.lazy_regex import lazy
from diffs.model.values import SENSITIVE, UNKNOWN, Json
from diffs.secrets.names import Hint, mentions_secret
from diffs.secrets.references import is_reference, without_references

_SWITCHES: Final = frozenset(
    {"", "true", "false", "yes", "no", "on", "off", "enabled", "disabled", "0", "1"}
    | {"null", "none", "nil", "~", "{}", "[]", "string", "required", "optional", "auto"}
    | {"rbac", "webhook", "oidc", "ldap", "bearer", "injectedidentity"}
    | {SENSITIVE, UNKNOWN, "(sensitive value)"}
)
_QUANTITY = lazy(r"-?\d{1,7}(\.\d+)?([KMGT]i?B?|[k%])?|(\d{1,7}(ms|[smhdwy]))+")
# A duration, a version, an image with its registry, and a relative path with an extension.
_SETTING = lazy(
    r"\d{1,4}(ms|[smhd])|v?\d{1,3}\.\d{1,3}\.\d{1,3}"
    r"|[a-z0-9.-]{1,60}\.[a-z]{2,6}(/[a-z0-9-]{1,40}){1,5}:v?\d[\d.]{0,12}"
    r"|([a-z0-9_-]{1,20}/){1,8}([a-z_-]{1,30}\.[a-z]{2,5}|id_(rsa|ed25519))"
)
# One word of a name: `oauth2`, `AWS`, `caBundleV2`, `2024`.
_WORD = lazy(
    r"[a-z]{1,24}(\d{1,3}([a-z]{1,8}\d?)?)?|[A-Z]{1,24}\d{0,3}|\d{1,5}[a-z]?"
    r"|([a-z]{2,16}|[A-Z]{0,4}[A-Z][a-z]{2,16})([A-Z]{1,4}[a-z]{2,16}){0,8}([A-Z]{1,4})?\d{0,3}"
)
_UNPRONOUNCEABLE = lazy(r"[b-df-hj-np-tv-xz]{7}", re.IGNORECASE)
_NAME_SEPARATORS = lazy(r"[-_./:]+")
_OBJECT_NAME = lazy(r"[a-z0-9]+([-./][a-z0-9]+)+")
# What Secrets and their keys are usually called.
_SECRET_NAME = lazy(r"[a-z][a-z-]*(-(credentials|creds|tls|certs?|auth)|\.(key|pem|json|ya?ml))")
_KUSTOMIZE_HASH = lazy(r"-[2456789bcdfghkmt]{10}\Z")
_LONG_RUN = lazy(r"[A-Za-z0-9]{8,}")
_CHARACTER_CLASSES = tuple(map(lazy, ("[a-z]", "[A-Z]", r"\d")))
_SYLLABLE = lazy(r"[A-Z][a-z]{3,}|[A-Z][aeiou][a-z]|[a-z]{5,}")
_GENERATED = lazy(r"[A-Za-z0-9+/_-]{20,90}={0,2}")
_FILE_NAME = lazy(r"[\w/-]\.[a-z]{2,5}\Z")
_PUBLIC_KEY = lazy(r"-----BEGIN (CERTIFICATE|[A-Z ]*PUBLIC KEY)|(ssh|ecdsa)-[\w-]+ AAAA")
_PLAIN_PUNCTUATION = lazy(r"""[-_./:@?=&;,%+() "']+""")
_URL = lazy(r"[a-z][a-z0-9+.:-]{1,30}://\S*")


def is_secret(value: Json, hint: Hint) -> bool:
    """Decide on a scalar, given what its name suggests."""
    if hint <= Hint.NONE or isinstance(value, bool) or not isinstance(value, str | int | float):
        return False
    text = str(value).strip()
    if hint == Hint.IF_RANDOM:
        return _is_random_word(text) and not is_harmless(text)
    if hint < Hint.CREDENTIAL and (_QUANTITY.fullmatch(text) or _SECRET_NAME.fullmatch(text)):
        return False
    if hint == Hint.UNLESS_NAME and _is_object_name(without_references(text)):
        return False
    return not is_harmless(text)


def is_harmless(text: str) -> bool:
    """Tell whether a text cannot be a secret, even under the name `password`."""
    if len(text) <= len(UNKNOWN) and text.lower() in _SWITCHES:
        return True
    if _SETTING.fullmatch(text):
        return True
    if _PUBLIC_KEY.match(text):
        return "PRIVATE KEY" not in text
    if _URL.match(text):
        return _is_plain_url(without_references(text))
    if text.startswith(("/", "./", "../", "~/")) and is_name(without_references(text).lstrip("~")):
        return True
    # A templated file or database address is searched like any other text.
    return is_reference(text) or ((" " in text or "@" in text) and is_template(text))


def is_template(text: str) -> bool:
    """Tell whether a text holds references, and only plain words around them."""
    rest = without_references(text)
    if rest == text or looks_random(rest):
        return False
    return "\n" in rest or is_plain(rest)


def is_plain(text: str) -> bool:
    """Tell whether a text has only words, and the punctuation of URLs and settings."""
    return all(map(_is_word, filter(None, _PLAIN_PUNCTUATION.split(text))))


def is_name(text: str) -> bool:
    """Tell whether a text is made of words, as identifiers, host names and paths are."""
    if len(text) > 253:
        return False
    words = list(filter(None, _NAME_SEPARATORS.split(text)))
    return bool(words) and all(map(_is_word, words))


def looks_random(text: str) -> bool:
    """Tell whether any part of a text seems to have been generated."""
    return any(not _is_word(run[0]) for run in _LONG_RUN.finditer(text))


def is_generated(text: str) -> bool:
    """Tell whether a text looks like a generated password, whatever its name.

    Digests, UUIDs and most identifiers have letters of one case, and base64 of text is searched.
    An SSH public key starts with `AAAA`.
    """
    if len(text) < 20 or text.islower() or not _GENERATED.fullmatch(text):
        return False
    if text.startswith(("/", "AAAA")) or is_name(text):
        return False
    runs = (run for run in _LONG_RUN.findall(text) if len(run) >= 16)
    return any(map(_is_jumbled, runs)) and not _is_encoded_text(text)


def _is_jumbled(run: str) -> bool:
    """Rule out `Win2019Datacenter64Bit`, whose letters come in long stretches of one case."""
    is_mixed = all(letters.search(run) for letters in _CHARACTER_CLASSES)
    return is_mixed and sum(map(len, _SYLLABLE.findall(run))) < 0.6 * len(run)


def _is_encoded_text(text: str) -> bool:
    try:
        return "".join(base64.b64decode(f"{text}==").decode().split()).isprintable()
    except ValueError:
        return False


@lru_cache(maxsize=4096)
def _is_word(text: str) -> bool:
    return bool(_WORD.fullmatch(text)) and not _UNPRONOUNCEABLE.search(text)


def _is_random_word(text: str) -> bool:
    if len(text) < 8 or " " in text or _FILE_NAME.search(text) or _is_object_name(text):
        return False
    is_mixed = all(letters.search(text) for letters in _CHARACTER_CLASSES)
    return looks_random(text) or (is_mixed and not is_name(text))


def _is_object_name(text: str) -> bool:
    """One word alone could as well be a weak password, so a name must have two."""
    return bool(_OBJECT_NAME.fullmatch(text)) and is_name(_KUSTOMIZE_HASH.sub("", text))


def _is_plain_url(text: str) -> bool:
    try:
        url = urlsplit(text)
    except ValueError:
        return False
    rest = f"{url.username} {url.path} {url.query} {url.fragment}"
    has_login = "@" in text and ("@" not in url.netloc or url.password not in (None, "ref"))
    has_parameter = "=" in text and mentions_secret(text)
    return bool(_URL.fullmatch(text)) and not (has_login or has_parameter or looks_random(rest))
