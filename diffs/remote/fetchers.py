"""Download sources: as the user on the command line, and as nobody on a server."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence

from diffs.load.references import Reference
from diffs.model.errors import InputError
from diffs.model.limits import MEGABYTE, Limits
from diffs.model.os_errors import describe_os_error
from diffs.remote import git_fetch, registry
from diffs.remote.addresses import parse_address
from diffs.remote.cache import Cache
from diffs.remote.chart_index import ChartIndexes
from diffs.remote.content import Content, SourceError
from diffs.remote.helm_pull import HelmPull
from diffs.remote.logins import stored_login
from diffs.remote.packages import Package
from diffs.remote.web import Web


class _Fetcher(ABC):
    def __init__(self, cache: Cache, limits: Limits, allowed_hosts: Sequence[str] | None) -> None:
        self._cache, self._limits, self._web = cache, limits, Web(limits, allowed_hosts)

    def find(self, reference: Reference) -> Content:
        try:
            return self._fetch(reference)
        except (SourceError, InputError, OSError) as error:
            cause = describe_os_error(error) if isinstance(error, OSError) else error
            raise SourceError(
                f"it was not downloaded, because {cause}; --source names a copy"
            ) from None

    def _fetch(self, reference: Reference) -> Content:
        if reference.kind == "git":
            return self._repository(reference)
        if reference.kind == "file":
            address = parse_address(reference.url, "https", "http")
            package = Package(self._web.get(address).require_ok().body)
        elif reference.kind == "chart":
            package = self._chart(reference)
        else:
            package = registry.pull(reference, self._web, self._login)
        return self._cache.add_package(reference, package)

    @abstractmethod
    def _repository(self, reference: Reference) -> Content: ...

    @abstractmethod
    def _chart(self, reference: Reference) -> Package: ...

    @abstractmethod
    def _login(self, host: str) -> tuple[str, str] | None: ...


class UserFetcher(_Fetcher):
    def __init__(self, cache: Cache, limits: Limits) -> None:
        super().__init__(cache, limits, None)
        self._helm = HelmPull(limits)

    def _repository(self, reference: Reference) -> Content:
        return git_fetch.fetch_as_user(reference, self._cache, self._limits)

    def _chart(self, reference: Reference) -> Package:
        return self._helm.download(reference)

    def _login(self, host: str) -> tuple[str, str] | None:
        return stored_login(host, self._helm.setting("HELM_REGISTRY_CONFIG"))


class ServerFetcher(_Fetcher):
    """Serves one plan. After `seconds` it starts no further download, so the plan can finish."""

    def __init__(self, cache: Cache, limits: Limits, hosts: Sequence[str], seconds: float) -> None:
        super().__init__(cache, limits, hosts)
        self._indexes = ChartIndexes(self._web, limits)
        self._deadline = time.monotonic() + seconds
        self._bytes = 0

    def _fetch(self, reference: Reference) -> Content:
        if time.monotonic() > self._deadline:
            raise SourceError("the plan's time for downloads ran out (TOPOPLAN_JOB_SECONDS)")
        if self._bytes > (most := self._limits.max_unpacked_mb) * MEGABYTE:
            raise SourceError(f"the plan's downloads exceed {most} MB (TOPOPLAN_MAX_UNPACKED_MB)")
        content = super()._fetch(reference)
        self._bytes = self._cache.size()
        return content

    def _repository(self, reference: Reference) -> Content:
        return git_fetch.fetch_as_server(reference, self._web, self._cache, self._limits)

    def _chart(self, reference: Reference) -> Package:
        if reference.url.lower().startswith("oci://"):
            return registry.pull(reference, self._web, self._login)
        return self._indexes.download(reference)

    def _login(self, host: str) -> None:
        return None
