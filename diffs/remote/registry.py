"""Pull one layer of an OCI artifact. Helm pulls only charts, and cannot be kept to some hosts."""

import hashlib
import re
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Final, TypeAlias
from urllib.parse import urlencode

import orjson

from diffs.load.references import XPKG, Reference
from diffs.model.values import Json, Object, as_list, as_map, dig
from diffs.remote.addresses import Address, parse_address
from diffs.remote.content import SourceError, sha256
from diffs.remote.packages import Package
from diffs.remote.versions import choose, is_exact
from diffs.remote.web import Answer, UnreachableError, Web, basic_authorization, join

# Gives the user name and password for a registry's host.
Logins: TypeAlias = Callable[[str], tuple[str, str] | None]

_CHART_LAYERS: Final = (
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    "application/tar+gzip",
)
_MANIFESTS: Final = (
    "application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.v2+json"
)
_INDEXES: Final = (
    ", application/vnd.oci.image.index.v1+json"
    ", application/vnd.docker.distribution.manifest.list.v2+json"
)
_REPOSITORY: Final = re.compile(r"(?:/[a-z0-9][\w.-]*)+", re.ASCII)
_TAG: Final = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_DIGEST: Final = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_MOST_PAGES: Final = 200


def repository_address(reference: Reference) -> Address:
    address = parse_address("/".join(filter(None, (reference.url, reference.name))), "oci")
    if not _REPOSITORY.fullmatch(address.path):
        raise SourceError("its name is not that of an OCI repository")
    return address


def pull(reference: Reference, web: Web, logins: Logins) -> Package:
    registry = _Registry(reference, web, logins)
    tag = reference.version
    needs_list = reference.semver and not is_exact(tag)
    if needs_list and not (reference.digest or (tag := choose(reference, registry.tags()) or "")):
        raise SourceError("the registry has no tag in that range")
    wanted = reference.digest or tag.replace("+", "_")
    if not (_DIGEST if reference.digest else _TAG).fullmatch(wanted):
        raise SourceError("its tag or digest is not valid")
    manifest = registry.get(f"manifests/{wanted}").body
    _verify(manifest, reference.digest or sha256(manifest))
    image = _json(manifest)
    if reference.media_type == XPKG and (listed := as_list(image.get("manifests"))):
        image = _json(registry.by_digest("manifests", min(listed, key=_is_no_image)))
    data = registry.by_digest("blobs", _layer(reference, image))
    is_chart = reference.kind == "chart"
    return Package(data, tag, "" if is_chart else reference.digest or sha256(manifest))


class _Registry:
    def __init__(self, reference: Reference, web: Web, logins: Logins) -> None:
        given = repository_address(reference)
        self._web, self._logins, self._given = web, logins, given
        host = "registry-1.docker.io" if given.host == "docker.io" else given.host
        self._base = Address("https", host, f"/v2{given.path}/")
        # Like Docker, take it that a registry on this machine may have no certificate.
        self._may_be_plain = reference.is_insecure or given.is_loopback
        self._headers = {"Accept": _MANIFESTS + _INDEXES * (reference.media_type == XPKG)}

    def by_digest(self, kind: str, descriptor: Json) -> bytes:
        digest = str(dig(descriptor, "digest"))
        if not _DIGEST.fullmatch(digest):
            raise SourceError("its manifest is not valid")
        _verify(data := self.get(f"{kind}/{digest}").body, digest)
        return data

    def tags(self) -> Iterator[str]:
        page = "tags/list"
        for _ in range(_MOST_PAGES):
            answer = self.get(page)
            yield from map(str, as_list(_json(answer.body).get("tags")))
            following = re.search(r"<[^>?]*(\?[!-=?-~]*)>", answer.headers.get("Link", ""))
            if not following or page == f"tags/list{following[1]}":
                return
            page = f"tags/list{following[1]}"
        raise SourceError("the registry lists too many tags")

    def get(self, path: str) -> Answer:
        answer = self._ask(path)
        # Credentials are for the registry, not for a host that it redirects to.
        if answer.status == HTTPStatus.UNAUTHORIZED and answer.address.host == self._base.host:
            self._headers |= self._sign_in(answer.headers.get("WWW-Authenticate", ""))
            answer = self._ask(path)
        return answer.require_ok()

    def _ask(self, path: str) -> Answer:
        may_be_plain, self._may_be_plain = self._may_be_plain, False
        try:
            return self._web.get(self._base._replace(path=self._base.path + path), self._headers)
        except UnreachableError:
            if not may_be_plain:
                raise
        self._base = self._base._replace(scheme="http")
        return self._ask(path)

    def _sign_in(self, challenge: str) -> dict[str, str]:
        asked = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if not challenge.lower().startswith("bearer"):
            return self._login_for(self._base)
        realm = parse_address(join(self._base, asked.get("realm", "")), "https", "http")
        query = {
            "service": asked.get("service", ""),
            "scope": f"repository:{self._given.path[1:]}:pull",
        }
        path = f"{realm.path or '/'}{'&' if '?' in realm.path else '?'}{urlencode(query)}"
        answer = self._web.get(realm._replace(path=path), self._login_for(realm))
        found = _json(answer.require_ok().body)
        return {"Authorization": f"Bearer {found.get('token') or found.get('access_token')}"}

    def _login_for(self, receiver: Address) -> dict[str, str]:
        """A file can ask for plain HTTP, which must not expose the user's stored password."""
        is_private = all(a.scheme == "https" or a.is_loopback for a in (self._base, receiver))
        stored = self._logins(self._given.host) if is_private else None
        return basic_authorization(self._given.credentials or stored)


def _layer(reference: Reference, manifest: Object) -> Object:
    """Choose as Flux does: the first layer, or the first of the wanted media type."""
    if reference.media_type == XPKG:
        layers = list(map(as_map, as_list(manifest.get("layers"))))
        # Crossplane takes the layer that is marked as the base, or else the image's own files.
        for mark in ("base", None):
            if found := [one for one in layers if dig(one, "annotations", XPKG) == mark]:
                return found[-1]
    wanted = _CHART_LAYERS if reference.kind == "chart" else (reference.media_type,)
    for layer in map(as_map, as_list(manifest.get("layers"))):
        if wanted == ("",) or layer.get("mediaType") in wanted:
            return layer
    raise SourceError(f"it has no layer of type {wanted[0]}" if wanted[0] else "it has no layer")


def _is_no_image(entry: Json) -> bool:
    """An index also lists attestations and a marketplace's extras."""
    return dig(entry, "platform", "os") == "unknown" or bool(dig(entry, "annotations", XPKG))


def _verify(data: bytes, digest: str) -> None:
    algorithm, _, expected = digest.partition(":")
    if hashlib.new(algorithm, data).hexdigest() != expected:
        raise SourceError("what the registry sent does not match its digest")


def _json(data: bytes) -> Object:
    try:
        return as_map(orjson.loads(data))
    except ValueError:
        raise SourceError("the host did not answer as an OCI registry does") from None
