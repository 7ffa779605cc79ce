"""A live cluster that notes what a plan reads, to save it as a snapshot."""

from collections.abc import Callable, Iterator, Sequence

from diffs.kube.connection import Connection
from diffs.kube.live import LiveCluster
from diffs.kube.upload import CRD
from diffs.merge.helper import PatchHelperFactory
from diffs.model.baseline import Store
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address, Resource
from diffs.model.snapshot import Gap, gaps_item
from diffs.model.values import Object


class RecordingCluster(LiveCluster):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._gaps: dict[Gap, str] = {}
        self._submitted = Store()
        self._seen: dict[Address, dict[str | None, Resource]] = {}

    def get(self, address: Address, api_version: str | None = None) -> Resource | None:
        try:
            found = super().get(address, api_version)
        except UnreadableError as error:
            self._note(Gap("get", address.group, address.kind, address.namespace or ""), error)
            raise
        if found is not None:
            self._seen.setdefault(found.address, {})[api_version] = found
        return found

    def of_kind(self, group: str, kind: str, api_version: str | None = None) -> Sequence[Resource]:
        try:
            found = super().of_kind(group, kind, api_version)
        except UnreadableError as error:
            self._note(Gap("list", group, kind), error)
            raise
        for resource in found:
            self._seen.setdefault(resource.address, {})[api_version] = resource
        return found

    def in_namespace(self, group: str, kind: str, namespace: str | None) -> Sequence[Resource]:
        """A refusal is no gap: only the check of references lists so, and it can do without."""
        if namespace is None:
            found = LiveCluster.of_kind(self, group, kind)
        else:
            found = super().in_namespace(group, kind, namespace)
        for resource in found:
            self._seen.setdefault(resource.address, {}).setdefault(None, resource)
        return found

    def helpers(self, fallback: PatchHelperFactory, submitted: Store) -> PatchHelperFactory:
        """Emulate as the snapshot's plan will, so as to read the CRDs and all else it needs."""
        self._submitted = submitted
        return fallback

    def deletions(
        self, deleted: Store, is_edited: Callable[[Address], bool], submitted: Store
    ) -> None:
        """A snapshot needs only the right to read."""

    def snapshot(self) -> Object:
        """A List. Of two API versions of an object, the submitted one is kept."""
        for group, kind in {address[:2] for address in (*self._seen, *self._submitted.by_address)}:
            self.definition(group, kind)
        items = [self._best(address).body for address in sorted(self._seen, key=str)]
        items += [gaps_item(self._gaps)] if self._gaps else []
        return {"apiVersion": "v1", "kind": "List", "items": items}

    def warnings(self) -> Iterator[str]:
        """List warnings for whoever shares the snapshot, such as that it holds Secrets."""
        if secrets := sum(address[:2] == ("", "Secret") for address in self._seen):
            yield f"The snapshot holds Secrets in clear ({secrets}). Keep it as safe as they are."
        for gap, reason in sorted(self._gaps.items()):
            lost = "have no schema for its kind" if gap[1:3] == CRD else "show it as unknown"
            yield f"Could not {gap.verb} {gap.kind}, so plans will {lost}: {reason}"

    def _best(self, address: Address) -> Resource:
        versions, submitted = self._seen[address], self._submitted.get(address)
        if submitted and submitted.api_version in versions:
            return versions[submitted.api_version]
        return versions[max(versions, key=lambda version: version or "")]

    def _note(self, gap: Gap, error: UnreadableError) -> None:
        self._gaps[gap] = min(str(error), self._gaps.get(gap, str(error)))
