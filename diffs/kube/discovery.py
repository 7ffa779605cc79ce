"""Discover the kinds that a cluster serves, and their URLs. Fetch only the groups asked for."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote

from diffs.kube.connection import Connection
from diffs.kube.once import Once
from diffs.model.errors import ClusterError, UnreadableError
from diffs.model.resource import Address, group_of
from diffs.model.values import UNKNOWN_PATTERN, as_list, as_map, dig


@dataclass(frozen=True, slots=True)
class Endpoint:
    api_version: str
    kind: str
    plural: str
    namespaced: bool

    def collection(self, namespace: str | None) -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if self.namespaced and namespace else ""
        return f"{_root(self.api_version)}{scope}/{self.plural}"

    def can_hold(self, address: Address) -> bool:
        """False for a name that no object can have, and that would lead to another URL."""
        segments = [address.name, address.namespace] if self.namespaced else [address.name]
        return all(
            isinstance(part, str)
            and part not in ("", ".", "..")
            and not {"/", "%"} & set(part)
            and not UNKNOWN_PATTERN.search(part)
            for part in segments
        )

    def path(self, address: Address) -> str:
        if not self.can_hold(address):
            raise ClusterError(f"{address} is not a valid name for an object.")
        return f"{self.collection(address.namespace)}/{quote(address.name, safe='')}"


class Discovery:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._groups: Once[None, dict[str, list[str]]] = Once()
        self._kinds: Once[str, dict[str, Endpoint]] = Once()
        self.find = cache(self._find)

    def groups(self) -> dict[str, list[str]]:
        """The API versions of each group, the preferred one first."""
        return self._groups.get(None, self._fetch_groups)

    def exact(self, api_version: str, kind: str) -> Endpoint | None:
        """Raises UnreadableError for a version that is registered but does not answer."""
        if api_version not in self.groups().get(group_of(api_version), ()):
            return None
        return self._kinds.get(api_version, lambda: self._fetch_kinds(api_version)).get(kind)

    def _find(self, group: str, kind: str, wished: str | None = None) -> Endpoint | None:
        """Find a kind in the wished API version, or else in the most preferred version."""
        versions = sorted(self.groups().get(group, ()), key=lambda version: version != wished)
        return next(filter(None, (self.exact(version, kind) for version in versions)), None)

    def served(self, api_version: str) -> list[str]:
        """List an API version and its kinds, as `group/version/Kind`."""
        kinds: Iterable[str] = ()
        with suppress(UnreadableError):  # Helm, too, goes on without an API that does not answer.
            kinds = self._kinds.get(api_version, lambda: self._fetch_kinds(api_version))
        return [api_version, *(f"{api_version}/{kind}" for kind in kinds)]

    def version(self) -> str | None:
        response = self._connection.request("GET", "/version")
        return response.body.get("gitVersion") if response.ok else None

    def _fetch_groups(self) -> dict[str, list[str]]:
        server = self._connection.server
        response = self._connection.request("GET", "/apis")
        if response.status == 403:
            raise ClusterError(
                f"The cluster at {server} did not accept the credentials: {response.message}."
            )
        if response.status >= 500:
            raise ClusterError(f"The cluster at {server} is not available: {response.message}.")
        if not response.ok or "groups" not in response.body:
            raise ClusterError(f"The server at {server} does not answer like a Kubernetes cluster.")
        groups = {"": ["v1"]}
        for group in map(as_map, as_list(response.body["groups"])):
            versions = [group.get("preferredVersion"), *as_list(group.get("versions"))]
            names = filter(None, (dig(version, "groupVersion") for version in versions))
            groups[str(group.get("name"))] = list(dict.fromkeys(names))
        return groups

    def _fetch_kinds(self, api_version: str) -> dict[str, Endpoint]:
        response = self._connection.request("GET", _root(api_version))
        if response.status == 404 and api_version != "v1":
            return {}  # Its last CRD has just gone.
        if not response.ok or "resources" not in response.body:
            raise UnreadableError(f"the API {api_version} does not answer: {response.message}")
        return {
            entry["kind"]: Endpoint(api_version, entry["kind"], entry["name"], entry["namespaced"])
            for entry in as_list(response.body["resources"])
            if "/" not in entry["name"]
        }


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
