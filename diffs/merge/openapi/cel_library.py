"""The functions that Kubernetes adds to CEL. Its opaque types are maps with one key here."""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import Any
from urllib.parse import SplitResult, parse_qs, urlsplit

from cel_expr_python import cel

from diffs.merge import names
from diffs.merge.openapi.formats import has_format, is_cidr, is_ip
from diffs.merge.openapi.patterns import large_program
from diffs.merge.quantity import parse_quantity
from diffs.model.values import Json, Object

_NUMBER = r"(0|[1-9][0-9]{0,18})"
_SEMVER = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-([-\w.]+))?(?:\+[-\w.]+)?", re.ASCII)
_HOST = re.compile(r"(\[[^]]*\]|[^:\s\\^`{|}]*)(:[0-9]*)?")
_NAME_FORMATS: dict[str, Callable[[str], str | None]] = {
    "dns1123Label": names.dns_label,
    "dns1123Subdomain": names.dns_subdomain,
    "dns1035Label": names.dns_1035_label,
    "qualifiedName": names.qualified_name,
    "labelValue": names.label_value,
}
_STRING_FORMATS = ("byte", "date", "datetime", "uri", "uuid")


def _opaque(
    name: str, accepts: Callable[[str], bool], normal_form: Callable[[str], object] = str
) -> Callable[[str], Object]:
    def make(text: str) -> Object:
        if not accepts(text):
            raise ValueError(f"invalid argument to {name}")
        return {name: str(normal_form(text))}

    return make


def _is_quantity(text: str) -> bool:
    return parse_quantity(text) is not None


def _is_url(text: str) -> bool:
    host = re.match(r"[^/]*://(?:[^/?#]*@)?([^/?#]*)", text)
    return has_format(text, "uri") and (host is None or _HOST.fullmatch(host[1]) is not None)


def _is_ip(text: str) -> bool:
    """Stricter than the format: no zone, and no IPv4 address in IPv6 form."""
    return is_ip(text) and "%" not in text and not getattr(_address(text), "ipv4_mapped", None)


def _is_cidr(text: str) -> bool:
    address, _, length = text.partition("/")
    return is_cidr(text) and _is_ip(address) and str(int(length)) == length


def _hostname(url: Object) -> str:
    return re.sub(r":[0-9]*$", "", _url(url).netloc.rpartition("@")[2]).strip("[]")


def _amount(value: Object | int) -> Fraction:
    return Fraction(value if isinstance(value, int) else value["quantity"])


def _sign(amount: Fraction) -> int:
    return (amount > 0) - (amount < 0)


def _is_semver(text: str) -> bool:
    return _SEMVER.fullmatch(text) is not None


def _semver(text: str) -> Object:
    match = _SEMVER.fullmatch(text)
    if match is None:
        raise ValueError("invalid argument to semver")
    return {"semver": [int(part) for part in match.groups()[:3]], "pre": match[4] or ""}


def _rank(value: Object) -> Any:
    if "semver" not in value:
        return _amount(value)
    # A release follows its pre-releases, among whose parts numbers come before words.
    parts = [(0, int(p)) if p.isdecimal() else (1, p) for p in value["pre"].split(".")]
    return list(value["semver"]), not value["pre"], parts


def _compare(a: Object, b: Object) -> int:
    return int(_rank(a) > _rank(b)) - int(_rank(a) < _rank(b))


def _url(value: Object) -> SplitResult:
    return urlsplit(str(value["url"]))


def _address(value: Object | str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    return ipaddress.ip_address(value if isinstance(value, str) else value["ip"])


def _network(value: Object | str) -> Any:
    return ipaddress.ip_network(value if isinstance(value, str) else value["cidr"], strict=False)


def _contains_network(outer: Object, inner: Object | str) -> bool:
    return _network(inner)[0] in _network(outer) and _network(inner)[-1] in _network(outer)


def _find_all(text: str, pattern: str) -> list[str]:
    return [match.group() for match in large_program(pattern).finditer(text)]


def _format_faults(name: str, text: str) -> list[str]:
    if name in _STRING_FORMATS:
        return [] if has_format(text, name) else [f"does not match the {name} format"]
    if name.endswith("Prefix") and len(text) > 1 and text.endswith("-"):
        text = f"{text[:-2]}a"
    return list(filter(None, [_NAME_FORMATS[name.removesuffix("Prefix")](text)]))


def _is_global_unicast(ip: Object) -> bool:
    address = _address(ip)
    special = address.is_unspecified or address.is_loopback or address.is_link_local
    return not (special or address.is_multicast or str(address) == "255.255.255.255")


def _contains_all(outer: list[Json], inner: list[Json]) -> bool:
    return set(inner) <= set(outer)


# `receiver:name(arguments)result`, in the letters of `_TYPES`.
_FUNCTIONS: dict[str, Callable[..., Json]] = {
    "isQuantity(s)b": _is_quantity,
    "quantity(s)m": _opaque("quantity", _is_quantity, parse_quantity),
    "m:isGreaterThan(m)b": lambda a, b: _compare(a, b) > 0,
    "m:isLessThan(m)b": lambda a, b: _compare(a, b) < 0,
    "m:compareTo(m)i": _compare,
    "m:sign()i": lambda a: _sign(_amount(a)),
    "m:isInteger()b": lambda a: _amount(a).denominator == 1,
    "m:asInteger()i": lambda a: int(str(_amount(a))),
    "m:asApproximateFloat()f": lambda a: float(_amount(a)),
    "m:add(m)m m:add(i)m": lambda a, b: {"quantity": str(_amount(a) + _amount(b))},
    "m:sub(m)m m:sub(i)m": lambda a, b: {"quantity": str(_amount(a) - _amount(b))},
    "isSemver(s)b": _is_semver,
    "semver(s)m": _semver,
    "m:major()i": lambda version: version["semver"][0],
    "m:minor()i": lambda version: version["semver"][1],
    "m:patch()i": lambda version: version["semver"][2],
    "formatFaults(ss)l": _format_faults,
    "isURL(s)b": _is_url,
    "url(s)m": _opaque("url", _is_url),
    "m:getScheme()s": lambda url: _url(url).scheme,
    "m:getHost()s": lambda url: _url(url).netloc.rpartition("@")[2],
    "m:getHostname()s": _hostname,
    "m:getPort()s": lambda url: str(_url(url).port or ""),
    "m:getQuery()m": lambda url: parse_qs(_url(url).query, keep_blank_values=True),
    "isIP(s)b": _is_ip,
    "ip(s)m": _opaque("ip", _is_ip, _address),
    "m:family()i": lambda ip: _address(ip).version,
    "m:isLoopback()b": lambda ip: _address(ip).is_loopback,
    "m:isUnspecified()b": lambda ip: _address(ip).is_unspecified,
    "m:isLinkLocalUnicast()b": lambda ip: _address(ip).is_link_local,
    "m:isGlobalUnicast()b": _is_global_unicast,
    "ip.isCanonical(s)b": lambda text: str(_address(text)) == text,
    "isCIDR(s)b": _is_cidr,
    "cidr(s)m": _opaque("cidr", _is_cidr, ipaddress.ip_interface),
    "m:prefixLength()i": lambda cidr: _network(cidr).prefixlen,
    "m:ip()m": lambda cidr: {"ip": cidr["cidr"].partition("/")[0]},
    "m:masked()m": lambda cidr: {"cidr": str(_network(cidr))},
    "m:containsIP(s)b m:containsIP(m)b": lambda cidr, ip: _address(ip) in _network(cidr),
    "m:containsCIDR(s)b m:containsCIDR(m)b": _contains_network,
    "s:find(s)s": lambda text, pattern: next(iter(_find_all(text, pattern)), ""),
    "s:findAll(s)l": _find_all,
    "l:isSorted()b": lambda items: items == sorted(items),
    "l:sum()d": sum,
    "l:min()d": min,
    "l:max()d": max,
    "sets.contains(ll)b": _contains_all,
    "sets.equivalent(ll)b": lambda a, b: set(a) == set(b),
    "sets.intersects(ll)b": lambda a, b: not set(a).isdisjoint(b),
}
_TYPES = {
    "b": cel.Type.BOOL,
    "d": cel.Type.DYN,
    "f": cel.Type.DOUBLE,
    "i": cel.Type.INT,
    "l": cel.Type.List(cel.Type.DYN),
    "m": cel.Type.Map(cel.Type.DYN, cel.Type.DYN),
    "s": cel.Type.STRING,
}


def declarations() -> list[cel.FunctionDecl]:
    overloads = defaultdict(list)
    for signatures, function in _FUNCTIONS.items():
        for signature in signatures.split():
            receiver, _, call = signature.rpartition(":")
            name, _, rest = call.partition("(")
            parameters, _, result = rest.partition(")")
            types = [_TYPES[letter] for letter in receiver + parameters]
            overloads[name].append(
                cel.Overload(signature, _TYPES[result], types, bool(receiver), function)
            )
    return [cel.FunctionDecl(name, found) for name, found in overloads.items()]
