"""A Kubernetes object, its identity and where it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from diffs.model.applier import Applier
from diffs.model.paths import Path
from diffs.model.provenance import Cause, Explainer, Origin
from diffs.model.values import RANDOM_SUFFIX, Object, as_map

LAST_APPLIED: Final = "kubectl.kubernetes.io/last-applied-configuration"
SERVER_METADATA: Final = frozenset(
    {"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"}
)


class Address(NamedTuple):
    """Identifies an object by group, kind, namespace and name, whatever its API version."""

    group: str
    kind: str
    namespace: str | None
    name: str

    def __str__(self) -> str:
        kind = f"{self.kind}.{self.group}" if self.group else self.kind
        return "/".join(filter(None, (kind, self.namespace, self.name)))

    @classmethod
    def of(cls, body: Object) -> "Address":
        metadata = as_map(body.get("metadata"))
        name = metadata.get("name") or f"{metadata.get('generateName', '')}{RANDOM_SUFFIX}"
        group = group_of(body.get("apiVersion", ""))
        parts = group, body["kind"], metadata.get("namespace") or None, name
        return tuple.__new__(cls, parts)  # Twice as fast as cls(...).


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@dataclass(slots=True, eq=False)
class Resource:
    """An object with its origin. Bodies may be shared, so copy one before changing it."""

    body: Object
    origin: Origin = field(default_factory=Origin)
    explainer: Explainer | None = None
    # Set when a generator put a content hash in the name: the name without it.
    unhashed_name: str | None = None
    # Set when the build that made it knows that the API server would refuse it: why.
    refusal: str | None = None
    # Set when the build knows who applies the object: a chart's Helm, or Flux or Argo CD.
    applier: Applier | None = None
    # The values, as text, of the fields that a template made from a secret. Each has the parts of
    # it that are among the build's secrets. With no parts, the whole field is to be hidden.
    secret_fields: Mapping[str, tuple[str, ...]] | None = field(default=None, repr=False)
    # The release that gave the object: a diffs.load.renderer.Rendering.
    rendering: object = None
    # The files that a Composition's functions run: a diffs.load.function_code.CodeByStep.
    code: object = field(default=None, repr=False)

    @property
    def api_version(self) -> str:
        return str(self.body.get("apiVersion", ""))

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def metadata(self) -> Object:
        return as_map(self.body.get("metadata"))

    @property
    def name(self) -> str:
        return self.address.name

    @property
    def namespace(self) -> str | None:
        return self.metadata.get("namespace") or None

    @property
    def labels(self) -> Object:
        return as_map(self.metadata.get("labels"))

    @property
    def annotations(self) -> Object:
        return as_map(self.metadata.get("annotations"))

    @property
    def address(self) -> Address:
        return Address.of(self.body)

    def explain(self, path: Path) -> Sequence[Cause]:
        """List the causes of the field at `path`. For a loaded object, that is the field's line."""
        if self.explainer is not None:
            return self.explainer(path)
        return (Cause(self.origin.file, self.origin.line),) if self.origin.file else ()


def without_server_fields(body: Object) -> Object:
    """A shallow copy without status and the metadata that the API server maintains."""
    stripped = {key: value for key, value in body.items() if key != "status"}
    metadata = body.get("metadata")
    if isinstance(metadata, dict) and not SERVER_METADATA.isdisjoint(metadata):
        stripped["metadata"] = {k: v for k, v in metadata.items() if k not in SERVER_METADATA}
    return stripped
