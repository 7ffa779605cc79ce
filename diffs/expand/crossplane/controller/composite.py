"""Represents a composite on one side of a plan, and builds the composite for a claim."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, NamedTuple

from diffs.expand.crossplane.api import labels
from diffs.expand.crossplane.api.xrd import LEGACY, CompositeDefinition
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.secrets import secret_paths
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import tagged
from diffs.model.resource import Address
from diffs.model.values import RANDOM_SUFFIX, Json, Object, as_map, dig

MAX_DEPTH: Final = 10
_MAX_PREFIX: Final = 63 - len(RANDOM_SUFFIX)
_CLAIM_ONLY: Final = frozenset(
    {
        "resourceRef",
        "compositeDeletePolicy",
        "writeConnectionSecretToRef",
        "publishConnectionDetailsTo",
        "compositionRevisionRef",
    }
)


class Lineage(NamedTuple):
    """Locates a composite below the root: the claim or composite that a unit starts from."""

    # Unique and stable: the root's address and the composition resource names below it.
    trail: str
    budget: CompositionBudget
    depth: int = 0
    # Names that end in RANDOM_SUFFIX because Crossplane has yet to generate them.
    generated_names: tuple[str, ...] = ()

    def below(self, key: str) -> "Lineage":
        return self._replace(trail=f"{self.trail}/{key}", depth=self.depth + 1)

    def with_generated_name(self, name: str) -> "Lineage":
        return self._replace(generated_names=(*self.generated_names, name))


@dataclass(frozen=True)
class Composite:
    xr: Traced
    definition: CompositeDefinition
    lineage: Lineage

    @classmethod
    def of(cls, xr: Traced, definition: CompositeDefinition, lineage: Lineage) -> "Composite":
        """Prepares a composite as its controller first sees it: defaulted, labelled, with a uid."""
        body = definition.as_read(xr.body)
        metadata = dict(as_map(body.get("metadata")))
        metadata["name"] = Address.of(body).name
        metadata.setdefault("uid", tagged("uid", lineage.trail))
        own = as_map(metadata.get("labels"))
        metadata["labels"] = own | {labels.COMPOSITE: own.get(labels.COMPOSITE) or metadata["name"]}
        metadata.pop("managedFields", None)
        prepared = xr.with_body(body | {"metadata": metadata})
        prepared.sensitive.update(
            secret_paths(prepared.body, definition.schema(body["apiVersion"]))
        )
        return cls(prepared, definition, lineage)

    @cached_property
    def address(self) -> Address:
        return Address.of(self.xr.body)

    @cached_property
    def metadata(self) -> Object:
        return as_map(self.xr.body.get("metadata"))

    @property
    def settings_path(self) -> tuple[str, ...]:
        """The path of Crossplane's own fields: `spec` in v1, and `spec.crossplane` in v2."""
        is_modern = self.definition.scope != LEGACY
        guessed = self.definition.xrd is None and dig(self.xr.body, "spec", "crossplane")
        return ("spec", "crossplane") if is_modern or guessed else ("spec",)

    def setting(self, *keys: str) -> Json:
        return dig(self.xr.body, *self.settings_path, *keys)

    @property
    def is_manual(self) -> bool:
        return bool(self.setting("compositionUpdatePolicy") == "Manual")

    def with_body(self, body: Object) -> "Composite":
        return replace(self, xr=self.xr.with_body(body))


def is_paused(body: Object) -> bool:
    return bool(dig(body, "metadata", "annotations", labels.PAUSED) == "true")


def generated_name(prefix: str, suffix: str = RANDOM_SUFFIX) -> str:
    return prefix[:_MAX_PREFIX] + suffix


def composite_for(
    claim: Object, definition: CompositeDefinition, name: str, stored: Json
) -> Object:
    """Builds the composite that the claim controller applies over `stored`, if that exists."""
    address, spec = Address.of(claim), as_map(claim.get("spec"))
    kept = {key: value for key, value in spec.items() if key not in _CLAIM_ONLY}
    policy = spec.get("compositionUpdatePolicy") or dig(stored, "spec", "compositionUpdatePolicy")
    if policy == "Manual" and "compositionRevisionRef" in spec:
        kept["compositionRevisionRef"] = spec["compositionRevisionRef"]
    if definition.setting("enforcedCompositionRef"):
        kept.pop("compositionRef", None)
    kept["claimRef"] = {
        "apiVersion": claim["apiVersion"],
        "kind": claim["kind"],
        "name": address.name,
        "namespace": address.namespace,
    }
    annotations = _unreserved(dig(claim, "metadata", "annotations"))
    if is_paused(claim):  # A paused claim is not synced, so its composite is not paused.
        del annotations[labels.PAUSED]
    if external_name := dig(stored, "metadata", "annotations", labels.EXTERNAL_NAME):
        annotations[labels.EXTERNAL_NAME] = external_name
    claimed = {labels.CLAIM_NAME: address.name, labels.CLAIM_NAMESPACE: address.namespace}
    metadata = {"name": name, "labels": _unreserved(dig(claim, "metadata", "labels")) | claimed}
    return {
        "apiVersion": dig(stored, "apiVersion") or definition.api_version or claim["apiVersion"],
        "kind": definition.kind,
        "metadata": metadata | ({"annotations": annotations} if annotations else {}),
        "spec": kept,
    }


def _unreserved(entries: Json) -> Object:
    return {
        key: value
        for key, value in as_map(entries).items()
        if not key.partition("/")[0].endswith(("kubernetes.io", "k8s.io"))
    }
