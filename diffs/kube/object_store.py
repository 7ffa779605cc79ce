"""Whole objects in a cluster, for a Terraformer to keep its workspace in."""

from diffs.kube.connection import Connection, Response
from diffs.kube.discovery import Endpoint
from diffs.model.errors import ClusterError
from diffs.model.resource import Address, group_of
from diffs.model.values import Object


class ClusterObjectStore:
    """Reads and writes ConfigMaps, Secrets and Leases, whose URLs need no discovery."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection.for_writing()

    def get(self, api_version: str, kind: str, namespace: str, name: str) -> Object | None:
        address = Address(group_of(api_version), kind, namespace, name)
        response = self._connection.request("GET", _endpoint(api_version, kind).path(address))
        return None if response.not_found else _checked(response, "read", address)

    def put(self, body: Object) -> Object | None:
        address, endpoint = Address.of(body), _endpoint(body["apiVersion"], body["kind"])
        if "resourceVersion" in body["metadata"]:
            response = self._connection.request("PUT", endpoint.path(address), body=body)
        else:
            collection = endpoint.collection(address.namespace)
            response = self._connection.request("POST", collection, body=body)
        return None if response.status == 409 else _checked(response, "write", address)

    def delete(self, body: Object) -> None:
        address = Address.of(body)
        path = _endpoint(body["apiVersion"], body["kind"]).path(address)
        options = {"preconditions": {"uid": body["metadata"]["uid"]}}
        response = self._connection.request("DELETE", path, body=options)
        if not response.not_found and response.status != 409:
            _checked(response, "delete", address)


def _endpoint(api_version: str, kind: str) -> Endpoint:
    return Endpoint(api_version, kind, f"{kind.lower()}s", namespaced=True)


def _checked(response: Response, verb: str, address: Address) -> Object:
    if not response.ok:
        raise ClusterError(f"Cannot {verb} {address}: {response.message}.")
    return response.body
