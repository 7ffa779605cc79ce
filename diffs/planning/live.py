"""What planning needs from a live cluster. diffs.kube.live.LiveCluster provides it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from diffs.merge.helper import PatchHelperFactory
from diffs.model.baseline import Baseline, Store
from diffs.model.diagnostic import Diagnostic
from diffs.model.outcome import Outcome
from diffs.model.resource import Address, Resource
from diffs.model.values import Object
from diffs.model.wording import count


class Cluster(Baseline, Protocol):
    concurrency: int
    # The namespace of the kubeconfig's context, which kubectl would use and a plan does not.
    context_namespace: str | None

    def prefetch(self, resources: Iterable[Resource]) -> None: ...

    def in_namespace(self, group: str, kind: str, namespace: str | None) -> Sequence[Resource]: ...

    def is_namespaced(self, group: str, kind: str) -> bool | None: ...

    def definition(self, group: str, kind: str) -> Object | None: ...

    def helpers(self, fallback: PatchHelperFactory, submitted: Store) -> PatchHelperFactory: ...

    def deletions(
        self, deleted: Store, is_edited: Callable[[Address], bool], submitted: Store
    ) -> Callable[[Object], Outcome] | None:
        """Give a function that dry-runs the deletion of a stored object, if the server is asked."""


def ignored_namespace(
    cluster: Cluster, used: str, unplaced: Iterable[Resource]
) -> list[Diagnostic]:
    """Warn if objects that kubectl would put in the context's namespace go to `default`."""
    ignored = cluster.context_namespace
    if used != "default" or ignored in (None, used) or not (number := len(list(unplaced))):
        return []
    message = (
        f"The kubeconfig's context has the namespace {ignored}, which a plan ignores: it puts "
        f"{count(number, 'object')} without a namespace in default. Give the namespace {ignored} "
        "(-n) to plan as kubectl would apply."
    )
    return [Diagnostic("warning", "context-namespace", message)]
