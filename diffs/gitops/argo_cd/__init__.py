"""Follow Argo CD's Applications and ApplicationSets."""

from typing import Final

from diffs.load.follower import Follower, FollowerInfo
from diffs.model.applier import Applier
from diffs.model.lazy_regex import lazy
from diffs.model.resource import Resource
from diffs.model.values import dig

GROUP: Final = "argoproj.io"
# A chart may take the version from its values.
_API_VERSION: Final = lazy(r"""apiVersion["']?:\s*["']?(argoproj\.io/|\{\{)""")
_KIND: Final = lazy(r"""kind["']?:\s*["']?Application(Set)?\b""")


def _may_point_here(text: str) -> bool:
    return "Application" in text and bool(_KIND.search(text) and _API_VERSION.search(text))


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
    _may_point_here,
    _load,
    own_folder_applier=_own_folder_applier,
)
