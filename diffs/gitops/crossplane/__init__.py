"""Crossplane: the source files of a Composition's functions, and the objects in a package.

Every plan imports this file, so it holds only what the builder must know in advance.
"""

from typing import Final

from diffs.load.follower import Follower, FollowerInfo

_GROUP: Final = "apiextensions.crossplane.io"


def _function_sources() -> Follower:
    from diffs.gitops.crossplane.function_sources import FunctionSources

    return FunctionSources()


FUNCTIONS: Final = FollowerInfo(
    "Crossplane",
    frozenset({(_GROUP, "Composition")}),
    lambda text: f"{_GROUP}/" in text and "functionRef" in text,
    _function_sources,
    is_cluster_scoped=True,
)


def _packages() -> Follower:
    from diffs.gitops.crossplane.packages import Packages

    return Packages()


PACKAGES: Final = FollowerInfo(
    "Crossplane",
    frozenset(
        {
            ("pkg.crossplane.io", "Configuration"),
            ("meta.pkg.crossplane.io", "Configuration"),
            ("meta.dev.upbound.io", "Project"),
            ("dev.crossplane.io", "Project"),
        }
    ),
    lambda text: False,
    _packages,
    is_cluster_scoped=True,
)
