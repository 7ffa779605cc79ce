"""What planning needs from a live cluster. diffs.kube.live.LiveCluster provides it."""

from collections.abc import Iterable
from typing import Protocol

from diffs.merge.helper import PatchHelperFactory
from diffs.model.baseline import Baseline, Store
from diffs.model.resource import Resource
from diffs.model.values import Object


class Cluster(Baseline, Protocol):
    concurrency: int

    def prefetch(self, resources: Iterable[Resource]) -> None: ...

    def is_namespaced(self, group: str, kind: str) -> bool | None: ...

    def definition(self, group: str, kind: str) -> Object | None: ...

    def helpers(self, fallback: PatchHelperFactory, submitted: Store) -> PatchHelperFactory: ...
