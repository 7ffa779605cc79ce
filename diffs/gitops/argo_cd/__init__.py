"""Follow Argo CD's Applications and ApplicationSets."""

import re
from typing import Final

from diffs.load.follower import Follower, FollowerInfo

GROUP: Final = "argoproj.io"
# A chart may take the version from its values.
_API_VERSION: Final = re.compile(r"""apiVersion["']?:\s*["']?(argoproj\.io/|\{\{)""")
_KIND: Final = re.compile(r"""kind["']?:\s*["']?Application(Set)?\b""")


def _may_point_here(text: str) -> bool:
    return "Application" in text and bool(_KIND.search(text) and _API_VERSION.search(text))


def _load() -> Follower:
    from diffs.gitops.argo_cd.follower import ArgoCd

    return ArgoCd()


INFO: Final = FollowerInfo(
    "Argo CD",
    frozenset({(GROUP, "Application"), (GROUP, "ApplicationSet")}),
    _may_point_here,
    _load,
)
