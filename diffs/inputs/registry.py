"""List the renderers and followers."""

from typing import Final

from diffs.gitops import argo_cd, crossplane, flux
from diffs.helm.renderer import Helm
from diffs.kustomize.renderer import Kustomize
from diffs.load.follower import FollowerInfo
from diffs.load.renderer import Renderer
from diffs.model.resource import Resource

# A folder that has several marker files goes to the first of these.
RENDERERS: Final[dict[str, Renderer]] = {r.name: r for r in (Kustomize(), Helm())}
MARKER_FILES: Final = frozenset(name for r in RENDERERS.values() for name in r.marker_files)

FOLLOWERS: Final[tuple[FollowerInfo, ...]] = (
    flux.INFO,
    argo_cd.INFO,
    crossplane.FUNCTIONS,
    crossplane.PACKAGES,
)
# The pointers that deploy files of a repository, by group and kind.
DEPLOYER_KINDS: Final = flux.INFO.kinds | argo_cd.INFO.kinds
_BY_KIND: Final = {kind: info for info in FOLLOWERS for kind in info.kinds}
_POINTER_KINDS: Final = frozenset(kind for _, kind in _BY_KIND)


def follower_of(resource: Resource) -> FollowerInfo | None:
    kind = resource.body["kind"]
    return _BY_KIND.get((resource.group, kind)) if kind in _POINTER_KINDS else None
