"""The connection test."""

from dataclasses import dataclass

from diffs.kube.connection import Connection
from diffs.kube.discovery import Discovery
from diffs.model.values import as_list, dig

_WHO_AM_I = "authentication.k8s.io/v1", "SelfSubjectReview"
_WHAT_MAY_I_DO = "authorization.k8s.io/v1", "SelfSubjectRulesReview"


@dataclass(frozen=True, slots=True)
class Probe:
    """`can_write` is about the context's namespace, and None where the server does not say."""

    server: str
    version: str
    user: str | None
    namespace: str
    can_write: bool | None

    def __str__(self) -> str:
        user = f" as {self.user}" if self.user else ""
        text = f"Connected to Kubernetes {self.version} at {self.server}{user}."
        if self.can_write is False:
            text += (
                f" These credentials may patch nothing in namespace {self.namespace},"
                " so plans there are emulated and cannot be applied."
            )
        return text


def probe(connection: Connection) -> Probe:
    """Raises ClusterError unless the cluster answers and accepts the credentials."""
    connection = connection.read_only()
    Discovery(connection).groups()
    version = connection.request("GET", "/version").body.get("gitVersion", "of unknown version")
    namespace = connection.namespace or "default"
    user = dig(_review(connection, *_WHO_AM_I), "userInfo", "username")
    rules = _review(connection, *_WHAT_MAY_I_DO, spec={"namespace": namespace})
    verbs = [
        v for rule in as_list(dig(rules, "resourceRules")) for v in as_list(dig(rule, "verbs"))
    ]
    complete = rules is not None and not dig(rules, "incomplete")
    can_write = "patch" in verbs or "*" in verbs or (False if complete else None)
    return Probe(connection.server, str(version), user, namespace, can_write)


def _review(connection: Connection, api_version: str, kind: str, **fields: object) -> object:
    body = {"apiVersion": api_version, "kind": kind, **fields}
    response = connection.request("POST", f"/apis/{api_version}/{kind.lower()}s", body=body)
    return response.body.get("status") if response.ok else None
