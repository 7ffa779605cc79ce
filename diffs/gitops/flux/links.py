"""Hold what the links of a Kustomization and of a HelmRelease have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final

from diffs.gitops.flux.reading import Reading
from diffs.gitops.flux.variables import Variables
from diffs.load.follower import Link
from diffs.model.applier import SUSPENDED
from diffs.model.paths import Path, get_at
from diffs.model.provenance import Cause
from diffs.model.resource import Address, Resource
from diffs.model.values import ABSENT, as_map

COMMON_METADATA: Final = {"labels": dict, "annotations": dict}


@dataclass
class FluxLink(Link):
    """`inputs` is a map. Its key "source" stands for the source, and the others for the rest."""

    # Whether the objects are deleted along with the pointer.
    deletes: bool = True
    missing: frozenset[Address] = frozenset()
    is_source_suspended: bool = False
    # The source whose `ref` is taken to mean the files that are being planned.
    checkout: Resource | None = None
    other_branch: str | None = None
    # Set for a Kustomization that decrypts, as its variables may then be used unseen.
    variables: Variables | None = None

    @property
    def is_suspended(self) -> bool:
        return self.applier.not_applied is not None


def with_common_fields(link: FluxLink, reading: Reading) -> FluxLink:
    """Fill in what both kinds of pointer say in the same way. This works on any spec."""
    pointer, spec = reading.pointer, reading.spec
    if spec["suspend"].value is True:
        why = f"{pointer.kind} {reading.namespace}/{pointer.name} {SUSPENDED}."
        link.applier, link.deletes = replace(link.applier, not_applied=why), False
    link.needs, link.missing = list(reading.needs), frozenset(reading.missing)
    link.inputs["missing"] = sorted(map(str, link.missing))
    link.waits_for = frozenset(
        Address(pointer.group, pointer.kind, str(namespace or reading.namespace), str(name))
        for namespace, name in ((e["namespace"].value, e["name"].value) for e in spec["dependsOn"])
    )
    references = (spec["kubeConfig"][key]["name"].value for key in ("secretRef", "configMapRef"))
    if name := next(filter(None, references), None):
        link.destination = f"{reading.namespace}/{name}"
    return link


def with_metadata(resource: Resource, reading: Reading) -> Resource:
    """Lay `commonMetadata` over an object's own."""
    common = reading.spec["commonMetadata"]
    added = {key: common[key].value for key in COMMON_METADATA if common[key].value}
    if not added:
        return resource
    own = resource.metadata
    metadata = own | {key: as_map(own.get(key)) | pairs for key, pairs in added.items()}

    def explain(path: Path) -> Sequence[Cause]:
        is_added = path[:1] == ("metadata",) and path[1:] and get_at(added, path[1:3]) is not ABSENT
        return common.causes(path[1:3]) if is_added else resource.explain(path)

    return replace(resource, body=resource.body | {"metadata": metadata}, explainer=explain)
