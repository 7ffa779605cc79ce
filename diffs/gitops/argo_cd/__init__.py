"""Follow Argo CD's Applications and ApplicationSets."""

from typing import Final

from diffs.gitops.argo_cd.kinds import GROUP, may_point_here
from diffs.load.follower import Follower, FollowerInfo
from diffs.model.applier import Applier
from diffs.model.resource import Resource
from diffs.model.values import dig


def _own_folder_applier(pointer: Resource) -> Applier | None:
    namespace = dig(pointer.body, "spec", "destination", "namespace")
    is_known = pointer.kind == "Application" and isinstance(namespace, str)
    return Applier("argo-cd", namespace=namespace) if is_known else None


def _load() -> Follower:
    from diffs.gitops.argo_cd.follower import ArgoCd

    return ArgoCd()


INFO: Final = FollowerInfo(
    "Argo CD",
    frozenset({(GROUP, "Application"), (GROUP, "ApplicationSet")}),
    may_point_here,
    _load,
    own_folder_applier=_own_folder_applier,
)
