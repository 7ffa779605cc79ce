"""Read objects and send dry runs, which is all that planning does to a cluster."""

from collections.abc import Mapping
from typing import Final

from diffs.kube.connection import APPLY, JSON, Connection, Method, Response
from diffs.kube.discovery import Discovery, Endpoint
from diffs.model.errors import ClusterError, UnreadableError
from diffs.model.resource import Address
from diffs.model.values import Object, as_list, dig

PAGE_SIZE: Final = 500
# Foreground deletion would hang without a garbage collector, and Cluster API does not support it.
DELETE_OPTIONS: Final = {"propagationPolicy": "Background"}


class Reader:
    """After one failed connection, every request fails at once instead of timing out again."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection.read_only()
        self._failure: str | None = None
        self.discovery = Discovery(self._connection)

    def fetch(self, endpoint: Endpoint, address: Address) -> Object | None:
        if not endpoint.can_hold(address):
            return None
        response = self._request("GET", endpoint.path(address))
        if response.not_found:
            return None
        if not response.ok or "metadata" not in response.body:
            raise UnreadableError(response.message)
        return response.body

    def list(
        self, endpoint: Endpoint, namespace: str | None, at_most: int | None = None
    ) -> list[Object] | None:
        """None if there are more objects than `at_most`.

        An expired continue token starts the list afresh, the last time as a single page: going
        on from where it stopped could miss objects.
        """
        for limit in (PAGE_SIZE, PAGE_SIZE, 0):
            items: list[Object] = []
            query = {"limit": str(limit)} if limit else {}
            while page := self._page(endpoint, namespace, query):
                items += as_list(page["items"])
                token = dig(page, "metadata", "continue")
                if not token:
                    # Items of built-in kinds come without their type.
                    typed = {"apiVersion": endpoint.api_version, "kind": endpoint.kind}
                    return [typed | item for item in items]
                remaining = dig(page, "metadata", "remainingItemCount") or 1
                if at_most is not None and len(items) + remaining > at_most:
                    return None
                query["continue"] = token
        raise UnreadableError(f"the list of {endpoint.plural} kept expiring")

    def _page(self, endpoint: Endpoint, namespace: str | None, query: Object) -> Object | None:
        response = self._request("GET", endpoint.collection(namespace), query)
        if response.status == 410:
            return None
        if not response.ok or "items" not in response.body:
            raise UnreadableError(response.message)
        return response.body

    def dry_run(
        self, path: str, body: Object, manager: str, force: bool = False, content_type: str = APPLY
    ) -> Response:
        return self._request("PATCH", path, write_query(manager, force), body, content_type)

    def dry_run_create(self, endpoint: Endpoint, body: Object, manager: str) -> Response:
        path = endpoint.collection(Address.of(body).namespace)
        return self._request("POST", path, write_query(manager), body)

    def dry_run_delete(self, endpoint: Endpoint, address: Address) -> Response:
        return self._request("DELETE", endpoint.path(address), body=DELETE_OPTIONS)

    def _request(
        self,
        method: Method,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Object | None = None,
        content_type: str = JSON,
    ) -> Response:
        if self._failure is not None:
            raise ClusterError(self._failure)
        try:
            return self._connection.request(method, path, query, body, content_type)
        except ClusterError as error:
            self._failure = str(error)
            raise


def write_query(manager: str, force: bool = False) -> dict[str, str]:
    """Build the query parameters that a dry run shares with the write that it predicts."""
    query = {"fieldManager": manager, "fieldValidation": "Strict"}
    return query | {"force": "true"} if force else query
