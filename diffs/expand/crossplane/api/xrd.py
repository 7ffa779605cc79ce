"""Reads an XRD: the kinds, scope and schema that it defines."""

from dataclasses import dataclass, field
from typing import Final

from diffs.merge.openapi import apply_defaults, prune
from diffs.model.resource import Address, Resource
from diffs.model.values import Json, Object, as_list, as_map, dig

# The scope of a v1 XRD: cluster-scoped, with claims, and Crossplane's fields directly in `spec`.
LEGACY: Final = "LegacyCluster"
OPEN: Final = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}

_TEXT: Final = {"type": "string"}
_SHARED_FIELDS: Final = {
    "compositionRef": OPEN,
    "compositionSelector": OPEN,
    "compositionRevisionRef": OPEN,
    "compositionRevisionSelector": OPEN,
}
_SECRET_FIELDS: Final = {"writeConnectionSecretToRef": OPEN, "publishConnectionDetailsTo": OPEN}
# The fields of a composite's spec that Crossplane itself may write.
CROSSPLANE_FIELDS: Final = frozenset(
    {*_SHARED_FIELDS, *_SECRET_FIELDS, "compositionUpdatePolicy", "resourceRefs", "crossplane"}
)
_REFS: Final = {"type": "array", "items": OPEN, "x-kubernetes-list-type": "atomic"}


@dataclass(frozen=True)
class CompositeDefinition:
    """Describes one kind of composite, and its claim kind if it has one."""

    group: str
    kind: str
    # None if the XRD was not found, and only a Composition names this kind.
    xrd: Resource | None = None
    _schemas: dict[tuple[str, bool], Object] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, xrd: Resource) -> "CompositeDefinition":
        spec = xrd.body.get("spec")
        return cls(str(dig(spec, "group")), str(dig(spec, "names", "kind")), xrd)

    def setting(self, *keys: str) -> Json:
        return dig(self.xrd.body, "spec", *keys) if self.xrd else None

    @property
    def claim_kind(self) -> str | None:
        kind = self.setting("claimNames", "kind")
        return kind if isinstance(kind, str) else None

    @property
    def scope(self) -> str:
        is_v2 = self.xrd is not None and self.xrd.api_version.endswith("/v2")
        return str(self.setting("scope") or ("Namespaced" if is_v2 else LEGACY))

    @property
    def versions(self) -> list[Object]:
        return [as_map(version) for version in as_list(self.setting("versions"))]

    @property
    def api_version(self) -> str | None:
        """The referenceable version, which Compositions must name."""
        names = [version.get("name") for version in self.versions if version.get("referenceable")]
        return f"{self.group}/{names[0]}" if names else None

    def composite_address(self, name: str) -> Address:
        """Returns the address of a claim's composite, which is always cluster-scoped."""
        return Address(self.group, self.kind, None, name)

    def schema(self, api_version: str, claim: bool = False) -> Object:
        """Returns the XRD's schema with Crossplane's own fields added, or {} if it has none."""
        name = api_version.rpartition("/")[2]
        if (name, claim) not in self._schemas:
            version = next((v for v in self.versions if v.get("name") == name), None)
            written = as_map(dig(version, "schema", "openAPIV3Schema"))
            self._schemas[name, claim] = self._extended(written, claim) if written else {}
        return self._schemas[name, claim]

    def as_read(self, body: Object) -> Object:
        """Defaults and prunes a claim or composite, as the API server does on a read."""
        schema = self.schema(body["apiVersion"], claim=body["kind"] != self.kind)
        if not schema or "spec" not in body:
            return body
        spec_schema = schema["properties"]["spec"]
        return body | {"spec": prune(apply_defaults(body["spec"], spec_schema), spec_schema)}

    def _extended(self, written: Object, claim: bool) -> Object:
        spec = as_map(dig(written, "properties", "spec"))
        fields = as_map(spec.get("properties")) | self._crossplane_fields(claim)
        properties = {
            "apiVersion": _TEXT,
            "kind": _TEXT,
            "metadata": {"type": "object"},
            "spec": spec | {"type": "object", "properties": fields},
            "status": OPEN,
        }
        rules = {k: v for k, v in written.items() if k == "x-kubernetes-validations"}
        return {"type": "object", "properties": properties} | rules

    def _crossplane_fields(self, claim: bool) -> Object:
        policy = _choice("Automatic", "Manual")
        if claim:
            deletion = _choice("Background", "Foreground")
            default = self.setting("defaultCompositeDeletePolicy") or "Background"
            own = {
                "compositionUpdatePolicy": policy,
                "compositeDeletePolicy": deletion | {"default": default},
                "resourceRef": OPEN,
            }
            return _SHARED_FIELDS | _SECRET_FIELDS | own
        policy["default"] = self.setting("defaultCompositionUpdatePolicy") or "Automatic"
        own = _SHARED_FIELDS | {"compositionUpdatePolicy": policy, "resourceRefs": _REFS}
        if self.scope != LEGACY:
            return {"crossplane": {"type": "object", "properties": own}}
        return own | _SECRET_FIELDS | {"claimRef": OPEN, "environmentConfigRefs": _REFS}


def _choice(*values: str) -> Object:
    return {"type": "string", "enum": list(values)}
