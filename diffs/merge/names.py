"""The syntax of names, labels and annotations.

Each function of one string returns what is wrong with it, or None.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from diffs.merge.problem import Problem, invalid, quoted
from diffs.model.lazy_regex import lazy
from diffs.model.values import Json, as_map

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_DNS_LABEL = lazy(_LABEL)
_DNS_SUBDOMAIN = lazy(rf"{_LABEL}(?:\.{_LABEL})*")
_WORD = lazy(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?")
_DATA_KEY = lazy(r"[-._a-zA-Z0-9]+")
_ENDS = "and must start and end with an alphanumeric character"
_WORD_RULE = f"must consist of alphanumeric characters, '-', '_' or '.', {_ENDS}"
MAX_ANNOTATION_BYTES = 256 * 1024


def _mismatch(text: str, limit: int, pattern: re.Pattern[str], rule: str) -> str | None:
    if len(text) > limit:
        return f"must be no more than {limit} characters"
    return None if pattern.fullmatch(text) else rule


def dns_label(text: str) -> str | None:
    rule = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-'"
    return _mismatch(text, 63, _DNS_LABEL, f"{rule}, {_ENDS}")


def dns_1035_label(text: str) -> str | None:
    if text[:1].isdigit():
        return "a DNS-1035 label must start with an alphabetic character"
    return dns_label(text)


def dns_subdomain(text: str) -> str | None:
    rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters"
    return _mismatch(text, 253, _DNS_SUBDOMAIN, f"{rule}, '-' or '.', {_ENDS}")


def path_segment(text: str) -> str | None:
    if text in (".", ".."):
        return f"may not be '{text}'"
    return "may not contain '/' or '%'" if "/" in text or "%" in text else None


@lru_cache(maxsize=4096)
def qualified_name(text: str) -> str | None:
    """A label key: an optional DNS prefix, a slash and a name."""
    prefix, slash, name = text.rpartition("/")
    if slash and (fault := dns_subdomain(prefix)):
        return f"prefix part {fault}"
    fault = _mismatch(name, 63, _WORD, _WORD_RULE)
    return fault and f"name part {fault}"


def label_value(text: str) -> str | None:
    return _mismatch(text, 63, _WORD, f"a label value {_WORD_RULE}") if text else None


def data_key(text: str) -> str | None:
    """A key of a ConfigMap or a Secret."""
    if text == "." or text.startswith(".."):
        return "must not be '.' or start with '..'"
    rule = "a valid config key must consist of alphanumeric characters, '-', '_' or '.'"
    return _mismatch(text, 253, _DATA_KEY, rule)


def port_name(text: str) -> str | None:
    rule = f"must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-), {_ENDS}"
    if fault := _mismatch(text, 15, _DNS_LABEL, rule):
        return fault
    if "--" in text:
        return "must not contain consecutive hyphens"
    return None if any(map(str.isalpha, text)) else "must contain at least one letter (a-z)"


def label_problems(labels: Json) -> Iterator[Problem]:
    """Validate a map of labels. Paths are relative to the map."""
    for key, value in as_map(labels).items():
        if fault := qualified_name(key):
            yield invalid(f"{quoted(key)}: {fault}")
        elif fault := label_value(value) if isinstance(value, str) else "must be a string":
            yield invalid(fault, key)


def annotation_problems(annotations: Json) -> Iterator[Problem]:
    """Validate a map of annotations. Paths are relative to the map."""
    size = 0
    for key, value in as_map(annotations).items():
        if fault := qualified_name(key.lower()):
            yield invalid(f"{quoted(key)}: {fault}")
        elif isinstance(value, str):
            size += len(key) + len(value.encode())
        else:
            yield invalid("must be a string", key)
    if size > MAX_ANNOTATION_BYTES:
        yield Problem((), f"Too long: may not be more than {MAX_ANNOTATION_BYTES} bytes")
