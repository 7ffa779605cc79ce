"""Follow Flux's Kustomizations and HelmReleases."""

import re
from typing import Final

from diffs.gitops.flux.kinds import (
    HELM_RELEASE,
    INSTANCE,
    INSTANCE_KIND,
    KUSTOMIZATION,
    RESOURCE_SET,
    SYNC_FILE,
)
from diffs.load.follower import Follower, FollowerInfo
from diffs.model.lazy_regex import lazy

_POINTS_HERE: Final = lazy(
    r"""apiVersion["']?:\s*["']?(kustomize\.toolkit|source\.extensions)\.fluxcd"""
)
_CHART_IN_GIT: Final = lazy(r"""kind["']?:\s*["']?(GitRepository|ExternalArtifact|HelmChart)\b""")


def _may_point_here(text: str) -> bool:
    if "fluxcd" not in text:
        return False
    if "fluxcd.controlplane.io/" in text and INSTANCE_KIND.search(text):
        return True
    return ".fluxcd.io/" in text and bool(
        _POINTS_HERE.search(text) or (f"{HELM_RELEASE[0]}/" in text and _CHART_IN_GIT.search(text))
    )


def _reads_an_artifact(text: str) -> bool:
    return bool(re.search(r"\b(OCIRepository|Bucket)\b", text)) and "GitRepository" not in text


def _load() -> Follower:
    from diffs.gitops.flux.follower import Flux

    return Flux()


INFO: Final = FollowerInfo(
    "Flux",
    frozenset({KUSTOMIZATION, HELM_RELEASE, RESOURCE_SET, INSTANCE}),
    _may_point_here,
    _load,
    entry_markers=(SYNC_FILE,),
    reads_an_artifact=_reads_an_artifact,
)
