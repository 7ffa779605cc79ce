"""Say who writes an object to the cluster, and by which rules."""

from dataclasses import dataclass
from typing import Final, Literal, TypeAlias, get_args

from diffs.model.paths import Path

Tool: TypeAlias = Literal["kubectl", "helm", "flux", "argo-cd"]
TOOLS: Final[tuple[Tool, ...]] = get_args(Tool)

# A `not-applied` note has one of these texts if Flux is told to leave the object alone. A drift
# check then knows nothing of that object.
SUSPENDED: Final = "is suspended"
IGNORED_BY_FLUX: Final = "Flux does not apply"


@dataclass(frozen=True, slots=True)
class Applier:
    """The tool decides the field manager, the added labels, pruning and recreation."""

    tool: Tool
    # None: the tool's usual manager. Flux applies a HelmRelease with Helm, as helm-controller.
    field_manager: str | None = None
    # The address of the Kustomization, HelmRelease or Application that leads to the object.
    # An object with an owner is followed: an approval covers it, but topoplan never writes it.
    owner: str | None = None
    # For an object that names no namespace.
    namespace: str | None = None
    # On the base side: whether the object is deleted once it leaves the source, or along with its
    # owner if `owner_is_deleted`. False always keeps it. Its own markers are checked in addition.
    prunes: bool = True
    # On the base side: the owner is deleted or uninstalled. Argo CD then reads other markers, and
    # an object that the new side also has is deleted and created again.
    owner_is_deleted: bool = False
    # Flux's `spec.force`: an object that cannot be updated is deleted and created again.
    force: bool = False
    # An Application's `syncOptions`, such as `ServerSideApply=true`.
    sync_options: frozenset[str] = frozenset()
    # Fields whose stored value stays, as under Argo CD's `RespectIgnoreDifferences`.
    kept_paths: tuple[Path, ...] = ()
    # On the new side: a sentence on why the object is not applied now, as when its owner is
    # suspended or it lies in a chart's `crds/` on an upgrade. An edit to it then has no effect.
    not_applied: str | None = None
