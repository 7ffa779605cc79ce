"""Read kubeconfigs without running or contacting anything.

The client library's own reader merges files differently from kubectl, and runs `exec` commands.
"""

import os
import re
import ssl
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from diffs.load.documents import parse_documents
from diffs.load.text import decode
from diffs.model.errors import InputError
from diffs.model.values import Object, as_list, as_map

_UPLOAD: Final = "kubeconfig"
_FILE_KEYS: Final = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_UPLOADABLE: Final = {
    "cluster": {
        "server",
        "certificate-authority-data",
        "tls-server-name",
        "insecure-skip-tls-verify",
        "disable-compression",
        "extensions",
    },
    "user": {"token", "client-certificate-data", "client-key-data", "extensions"},
}
_WHY_REFUSED: Final = {
    "exec": "it runs a command; use a service account's token",
    "auth-provider": "it can run a command; use a service account's token",
    "tokenFile": "it is a file path; use token",
    **{key: f"it is a file path; use {key}-data" for key in _FILE_KEYS[:3]},
}
_TOKEN = re.compile(r"[!-~]+")


@dataclass(frozen=True, slots=True)
class Profile:
    """One context of a kubeconfig. File paths in `cluster` and `user` are absolute."""

    file: str
    cluster: Object = field(repr=False)
    user: Object = field(repr=False)
    namespace: str | None = None

    @property
    def server(self) -> str:
        text = str(self.cluster.get("server") or "").strip()
        try:
            url = parse_url(text if "://" in text else f"https://{text}")
        except LocationParseError:
            url = parse_url("")
        if url.scheme not in ("https", "http") or not url.host or url.auth or url.query:
            raise InputError("the cluster's server must be a URL like https://host:6443", self.file)
        return url._replace(fragment=None).url.rstrip("/")

    def token(self) -> str | None:
        """Read afresh on each call, because a token file is rotated."""
        value = self.user.get("token")
        if self.user.get("tokenFile"):
            value = self._read(self.user, "tokenFile").decode(errors="replace")
        return self.checked_token(value)

    def checked_token(self, value: object) -> str | None:
        token = str(value or "").strip()
        if token and not _TOKEN.fullmatch(token):
            raise InputError("the token holds a space or a character outside ASCII", self.file)
        return token or None

    def authority(self) -> bytes:
        """Read the cluster's certificate authority, from its data or its file. It may be empty."""
        return self._pem(self.cluster, "certificate-authority")

    def tls(self, identity: bytes | None = None) -> ssl.SSLContext:
        """`identity` is a certificate and its key, to use in place of the user's."""
        authority = self.authority()
        try:
            context = ssl.create_default_context(cadata=authority.decode("ascii", "ignore") or None)
        except (ssl.SSLError, ValueError):
            raise InputError("the certificate authority is not in PEM form", self.file) from None
        # Go accepts authorities that the strict mode, the default from Python 3.13, refuses.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self.cluster.get("insecure-skip-tls-verify") is True:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        parts = (self._pem(self.user, key) for key in ("client-certificate", "client-key"))
        if identity := identity or b"\n".join(parts).strip():
            self._load_identity(context, identity)
        return context

    def _load_identity(self, context: ssl.SSLContext, identity: bytes) -> None:
        # OpenSSL reads a key only from a file, so it is on disk for just this call.
        with TemporaryDirectory() as folder:
            path = Path(folder, "identity.pem")
            path.write_bytes(identity)
            try:
                context.load_cert_chain(path, password="")
            except ssl.SSLError:
                cause = "the client certificate and key are not a matching, unencrypted PEM pair"
                raise InputError(cause, self.file) from None

    def _pem(self, section: Object, key: str) -> bytes:
        if data := section.get(f"{key}-data"):
            try:
                return b64decode("".join(str(data).split()), validate=True)
            except ValueError:
                raise InputError(f"{key}-data is not base64", self.file) from None
        return self._read(section, key) if section.get(key) else b""

    def _read(self, section: Object, key: str) -> bytes:
        try:
            return Path(section[key]).read_bytes()
        except OSError as error:
            cause = f"cannot read {key} {section[key]}: {error.strerror}"
            raise InputError(cause, self.file) from None


def check_kubeconfig(text: str) -> str:
    """The server's URL, if the text may be stored as a target. Raises InputError if not."""
    return uploaded_profile(text).server


def uploaded_profile(text: str) -> Profile:
    """A kubeconfig from someone else: it may hold only an address and inline credentials."""
    config = _parse(text.removeprefix("\ufeff"), _UPLOAD)
    for section, allowed in _UPLOADABLE.items():
        for entry in as_list(config.get(f"{section}s")):
            for key, value in as_map(as_map(entry).get(section)).items():
                if key not in allowed and value not in (None, ""):
                    why = _WHY_REFUSED.get(key, "only a server, tokens and certificates are taken")
                    raise InputError(f"{key[:40]} is not allowed: {why}", _UPLOAD)
    contexts = _entries([config], "context")
    only = next(iter(contexts)) if len(contexts) == 1 else None
    profile = _select([config], config.get("current-context") or only, _UPLOAD)
    profile.tls()
    profile.token()
    return profile


def own_profile(kubeconfig: str | None, context: str | None) -> Profile | None:
    """Load the context that kubectl would use, or None. The first file to set a key wins."""
    listed = [name for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name]
    paths = [Path(kubeconfig)] if kubeconfig else [Path(name) for name in listed]
    paths = paths or [Path.home() / ".kube" / "config"]
    found = [path for path in paths if kubeconfig or path.exists()]
    if not found:
        return None
    configs = [_read_file(path) for path in found]
    current = next(filter(None, (config.get("current-context") for config in configs)), None)
    return _select(configs, context or current, os.pathsep.join(map(str, found)))


def _parse(text: str, file: str) -> Object:
    documents = parse_documents(text, file)
    config = documents[0].value if documents else {}
    if not isinstance(config, dict) or (config.get("kind") or "Config") != "Config":
        raise InputError("this is not a kubeconfig: expected a map of kind Config", file)
    return config


def _read_file(path: Path) -> Object:
    try:
        config = _parse(decode(path.read_bytes(), str(path)), str(path))
    except OSError as error:
        raise InputError(f"cannot read the kubeconfig: {error.strerror}", str(path)) from None
    folder = path.absolute().parent
    for entry in (*_entries([config], "cluster").values(), *_entries([config], "user").values()):
        entry.update({key: str(folder / str(entry[key])) for key in _FILE_KEYS if entry.get(key)})
        plugin = as_map(entry.get("exec"))
        if os.sep in str(plugin.get("command")):
            plugin["command"] = str(folder / str(plugin["command"]))
    return config


def _entries(configs: Sequence[Object], section: str) -> dict[str, Object]:
    entries: dict[str, Object] = {}
    for config in configs:
        for entry in map(as_map, as_list(config.get(f"{section}s"))):
            entries.setdefault(str(entry.get("name")), as_map(entry.get(section)))
    return entries


def _select(configs: Sequence[Object], context_name: object, file: str) -> Profile:
    def named(section: str, name: object) -> Object:
        entries = _entries(configs, section)
        if str(name) not in entries:
            known = ", ".join(entries) or "none"
            raise InputError(f"there is no {section} named {name} (found: {known})", file)
        return entries[str(name)]

    if not context_name:
        raise InputError("no current-context is set", file)
    context = named("context", context_name)
    user = named("user", context["user"]) if context.get("user") else {}
    namespace = str(context.get("namespace") or "") or None
    return Profile(file, named("cluster", context.get("cluster")), user, namespace)
