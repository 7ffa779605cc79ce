"""Find the credentials in URLs: a password, a token as the user, a parameter, a webhook's path."""

import re
from collections.abc import Iterator
from urllib.parse import unquote_plus, urlsplit

from diffs.model.lazy_regex import lazy
from diffs.secrets.names import hint_of
from diffs.secrets.references import is_reference, without_references
from diffs.secrets.syntax.spans import Span
from diffs.secrets.values import is_plain, is_secret, looks_random

# What follows `://`, up to a space or the next URL. A template action may have spaces.
_REST = lazy(r"""://((?:\{\{ [^\n{}]{1,200}\}\}|(?![,;="'(>][a-z][\w+.:-]{1,30}://)\S)++)""")
_SCHEME = lazy(r"""(["']?)[\w+.:-]*\Z""")
_PORT = lazy(r"(?:\d{1,5}|\$\{?\(?\w+\}?\)?)(?:[/?#]|[,;][a-z]{2})")
_WEBHOOK = lazy(r"hooks\.slack\.com/\w+/|hc-ping\.com/|/(?:web)?hook(?:s|b2)?/")
_PATH = lazy(r"[\w/@-]+")
# Database addresses that are not URLs: Go's MySQL driver and Oracle's JDBC driver.
_OTHER_LOGINS = lazy(r"(?<![\w.-])[\w.-]++:(\S{1,200})@(?:tcp|unix)\(|:thin:\w+/(\S{1,200})@")
# A proxy's address often has no scheme.
_BARE_LOGIN = lazy(r"[\w.-]+:(?!//)(\S{1,200})@(?!sha\d)[\w.-]+:\d{2,5}/?")


def in_urls(text: str) -> Iterator[Span]:
    bare = "@" in text and "://" not in text and _BARE_LOGIN.fullmatch(text)
    if bare and not is_reference(bare[1]):
        yield bare.span(1)
    if "@tcp(" in text or "@unix(" in text or ":thin:" in text:
        for login in _OTHER_LOGINS.finditer(text):
            if not is_reference(login[1] or login[2]):
                yield login.span(1 if login[1] else 2)
    for found in _REST.finditer(text) if "://" in text else ():
        start, rest = found.start(1), found[1]
        scheme = _SCHEME.search(text, max(found.start() - 40, 0), found.start())
        if scheme and scheme[1]:
            rest = re.split(rf"(?<!\\){scheme[1]}(?=[,;)\]}}]|\Z)", rest, maxsplit=1)[0]
        yield from ((start + a, start + b) for a, b in _in_url(rest))


def _in_url(rest: str) -> Iterator[Span]:
    host = 0
    if login := _login(rest):
        host = len(login) + 1
        user, _, password = login.partition(":")
        if password and not is_reference(password):
            yield len(user) + 1, len(login)
        if len(user) >= 16 and looks_random(user) and not is_reference(user):
            yield 0, len(user)
    webhook = _WEBHOOK.search(rest)
    path = webhook and _PATH.match(rest, webhook.end())
    if path and looks_random(path[0]):
        yield path.span()
    try:
        query = urlsplit(f"//{rest[host:]}").query
    except ValueError:
        return
    position = rest.find("?", host) + 1
    for parameter in query.split("&"):
        name, _, value = parameter.partition("=")
        position += len(parameter) + 1
        if is_secret(unquote_plus(value), hint_of(unquote_plus(name))):
            yield position - 1 - len(value), position - 1


def _login(rest: str) -> str:
    """Return `user:password`. A URL parser would cut it short at an unescaped `/`, `?` or `#`."""
    login = rest.partition("@sha256:")[0].rpartition("@")[0]
    user, _, password = login.partition(":")
    is_path = any(map(user.__contains__, "/?#[")) and not is_reference(user)
    is_port = _PORT.match(password) and is_plain(without_references(password))
    return "" if is_path or is_port else login
