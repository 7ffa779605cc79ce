"""The string formats that the API server checks. It ignores any other."""

import base64
import ipaddress
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta

from diffs.merge import names
from diffs.model.lazy_regex import lazy

_DATE_TIME = lazy(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)
_SPAN = lazy(r"(\d{1,18}(?:\.\d{0,18})?|\.\d{1,18}) ?([a-zµμ]{1,12})")
_SECONDS = {
    unit: seconds
    for units, seconds in {
        "ns nano nanosecond": 1e-9,
        "us µs μs micro microsecond": 1e-6,
        "ms milli millisecond": 1e-3,
        "s sec second": 1,
        "m min minute": 60,
        "h hr hour": 3600,
        "d day": 86400,
        "w wk week": 604800,
    }.items()
    for unit in units.split()
}


def parse_time(text: str) -> datetime:
    if not _DATE_TIME.fullmatch(text.upper()):
        raise ValueError("not an RFC 3339 time")
    return datetime.fromisoformat(text.upper())


def parse_duration(text: str) -> timedelta:
    spans = [
        float(count) * seconds
        for count, unit in _SPAN.findall(text.lower())
        if (seconds := _SECONDS.get(unit) or _SECONDS.get(unit.removesuffix("s")))
    ]
    if not spans and text != "0":
        raise ValueError("not a duration")
    return timedelta(seconds=-sum(spans) if text.startswith("-") else sum(spans))


def parse_bytes(text: str) -> bytes:
    return base64.b64decode(text.replace("\n", "").replace("\r", ""), validate=True)


def _parses(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def accepts(text: str) -> bool:
        try:
            parse(text)
        except (ValueError, OverflowError):
            return False
        return True

    return accepts


def _matches(pattern: str) -> Callable[[str], bool]:
    return lambda text: re.fullmatch(pattern, text, re.IGNORECASE) is not None


def _uuid(version: str, variant: str) -> Callable[[str], bool]:
    return _matches(f"#{{8}}-?#{{4}}-?{version}#{{3}}-?{variant}#{{3}}-?#{{12}}".replace("#", _HEX))


def _is_hostname(text: str) -> bool:
    labels = text.split(".")
    return len(text) <= 255 and all(re.fullmatch(r"[^\W_][\w-]{0,62}", part) for part in labels)


_HEX = "[0-9a-f]"
is_ip = _parses(ipaddress.ip_address)
_is_network = _parses(ipaddress.ip_interface)


def is_cidr(text: str) -> bool:
    return text.rpartition("/")[2].isdecimal() and _is_network(text)


_FORMATS: dict[str, Callable[[str], bool]] = {
    "bsonobjectid": _matches(f"{_HEX}{{24}}"),
    "byte": _parses(parse_bytes),
    "cidr": is_cidr,
    "date": lambda text: text[4:8:3] == "--" and _parses(date.fromisoformat)(text),
    "datetime": _parses(parse_time),
    "duration": _parses(parse_duration),
    "email": _matches(r"[^@]+@[^@\s]+"),
    "hexcolor": _matches(f"#?({_HEX}{{3}}|{_HEX}{{6}})"),
    "hostname": _is_hostname,
    "ipv4": lambda text: "." in text and is_ip(text),
    "ipv6": lambda text: ":" in text and is_ip(text),
    "k8slongname": lambda text: not names.dns_subdomain(text),
    "k8sshortname": lambda text: not names.dns_label(text),
    "mac": _matches(f"{_HEX}{{2}}([:-]{_HEX}{{2}}){{5,19}}|{_HEX}{{4}}(\\.{_HEX}{{4}}){{2,9}}"),
    "uri": _matches(r"(/|[a-z][a-z0-9+.-]*:)[^\x00-\x1f\x7f]*|\*"),
    "uuid": _uuid(_HEX, _HEX),
    "uuid3": _uuid("3", _HEX),
    "uuid4": _uuid("4", "[89ab]"),
    "uuid5": _uuid("5", "[89ab]"),
}


def has_format(text: str, name: str) -> bool:
    accepts = _FORMATS.get(name.replace("-", ""))
    return accepts is None or accepts(text)
