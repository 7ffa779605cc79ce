"""Tell whether a side has an object, itself or through a controller, and which keys or ports."""

from collections.abc import Callable, Iterator
from typing import Final, NamedTuple, TypeAlias

from diffs.assess.references.graph import values_at
from diffs.assess.references.table import RESTORED, GroupKind
from diffs.assess.references.worlds import Side
from diffs.model.resource import Address
from diffs.model.values import Object, as_map, dig

# None stands for parts that cannot be seen, so that any may be there.
Parts: TypeAlias = frozenset[str] | None
PART_NOUNS: Final = {"ConfigMap": "key", "Secret": "key", "Service": "port", "Gateway": "listener"}


class Made(NamedTuple):
    """A Secret that a controller makes for an object."""

    name: str
    keys: Parts = None
    # Whether the Secret is deleted along with that object.
    is_owned: bool = False


def _external_secret(body: Object) -> Iterator[Made]:
    target = as_map(dig(body, "spec", "target"))
    is_owned = target.get("creationPolicy", "Owner") == "Owner"
    is_listed = is_owned and not (dig(body, "spec", "dataFrom") or target.get("template"))
    keys = frozenset(map(str, values_at(body, "spec.data.*.secretKey"))) if is_listed else None
    yield Made(str(target.get("name") or dig(body, "metadata", "name")), keys, is_owned)


def _sealed_secret(body: Object) -> Iterator[Made]:
    maps = dig(body, "spec", "encryptedData"), dig(body, "spec", "template", "data")
    keys = frozenset(key for one in maps for key in as_map(one))
    yield Made(str(dig(body, "metadata", "name")), keys or None, True)


def _named_at(path: str, annotation: str = "") -> Callable[[Object], Iterator[Made]]:
    def made(body: Object) -> Iterator[Made]:
        marks = as_map(dig(body, "metadata", "annotations"))
        if not annotation or any(key.startswith(annotation) for key in marks):
            yield from (Made(str(name)) for name in values_at(body, path))

    return made


SECRET_MAKERS: Final[dict[GroupKind, Callable[[Object], Iterator[Made]]]] = {
    ("external-secrets.io", "ExternalSecret"): _external_secret,
    ("bitnami.com", "SealedSecret"): _sealed_secret,
    ("cert-manager.io", "Certificate"): _named_at("spec.secretName"),
    ("networking.k8s.io", "Ingress"): _named_at("spec.tls.*.secretName", "cert-manager.io/"),
    ("gateway.networking.k8s.io", "Gateway"): _named_at(
        "spec.listeners.*.tls.certificateRefs.*.name", "cert-manager.io/"
    ),
    ("secrets.hashicorp.com", "VaultStaticSecret"): _named_at("spec.destination.name"),
    ("secrets-store.csi.x-k8s.io", "SecretProviderClass"): _named_at(
        "spec.secretObjects.*.secretName"
    ),
}


def parts_of(kind: str, body: Object) -> Parts:
    if kind == "Service" and dig(body, "spec", "type") != "ExternalName":
        found = values_at(body, "spec.ports.*.port") + values_at(body, "spec.ports.*.name")
    elif kind == "Gateway":
        found = values_at(body, "spec.listeners.*.name")
    elif kind in ("ConfigMap", "Secret") and not str(body.get("type")).endswith("account-token"):
        found = [key for at in ("data", "stringData", "binaryData") for key in as_map(body.get(at))]
    else:
        return None
    return frozenset(map(str, found))


class Offers:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._made: dict[str | None, dict[str, list[Parts]]] = {}

    def has(self, target: Address, part: str | None = None) -> bool:
        found = self.sources(target)
        return any(part is None or parts is None or part in parts for parts in found)

    def sources(self, target: Address) -> list[Parts]:
        """List the parts that the object has, and those that each controller gives it."""
        if (target.kind, target.name) in RESTORED:
            return [None]
        body = self._side.get(target)
        own = [parts_of(target.kind, body)] if body else []
        if target[:2] != ("", "Secret"):
            return own
        owners = values_at(body, "metadata.ownerReferences.*.kind")
        if "ExternalSecret" in owners or "SealedSecret" in owners:
            own = []  # A stored copy, which follows its owner.
        if target.namespace not in self._made:
            by_name = self._made[target.namespace] = {}
            for kind, makes in SECRET_MAKERS.items():
                for maker in self._side.of_kind(kind, target.namespace).values():
                    for made in makes(maker):
                        by_name.setdefault(made.name, []).append(made.keys)
        return own + self._made[target.namespace].get(target.name, [])
