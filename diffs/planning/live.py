"""What planning needs from a live cluster. diffs.kube.live.LiveCluster provides it."""

from collections.abc import Callable, Iterable
from typing import Protocol

from diffs.merge.helper import PatchHelperFactory
from diffs.model.baseline import Baseline, Store
from diffs.model.outcome import Outcome
from diffs.model.resource import Address, Resource
from diffs.model.values import Object


class Cluster(Baseline, Protocol):
    concurrency: int

    def prefetch(self, resources: Iterable[Resource]) -> None: ...

    def is_namespaced(self, group: str, kind: str) -> bool | None: ...

    def definition(self, group: str, kind: str) -> Object | None: ...

    def helpers(self, fallback: PatchHelperFactory, submitted: Store) -> PatchHelperFactory: ...

    def deletions(
        self, deleted: Store, is_edited: Callable[[Address], bool], submitted: Store
    ) -> Callable[[Object], Outcome] | None:
        """Give a function that dry-runs the deletion of a stored object, if the server is asked."""
