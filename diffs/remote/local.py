"""Find remote sources for the command line. Every plan imports this, so the work is elsewhere."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from diffs.load.git.urls import plain_url
from diffs.load.references import Reference, without_credentials
from diffs.model.errors import TopoplanError
from diffs.model.limits import Limits
from diffs.remote.content import Content, Provider


class LocalSources:
    """`stand_ins` are the values of --source, which come before the cache or a download."""

    def __init__(self, stand_ins: Sequence[str], limits: Limits, fetch: bool = False) -> None:
        self._stand_ins = dict(map(_parse, stand_ins))
        self._limits, self._fetch = limits, fetch

    def find(self, reference: Reference) -> Content | None:
        if path := self._stand_in(reference):
            from diffs.remote.stand_ins import from_stand_in

            return from_stand_in(reference, path, self._limits)
        return self._downloads.find(reference)

    @cached_property
    def _downloads(self) -> Provider:
        from diffs.load.cache import cache_folder
        from diffs.remote.cache import Cache

        cache = Cache(cache_folder() / "sources", self._limits)
        if not self._fetch:
            return cache
        from diffs.remote.fetchers import UserFetcher

        cache.remove_unused()
        return UserFetcher(cache, self._limits)

    def _stand_in(self, reference: Reference) -> Path | None:
        url = reference.public_url.rstrip("/")
        # A registry's URL can be given with or without the chart's name.
        urls = {
            "chart": [f"{url}/{reference.name}", url],
            "artifact": [url, url.rpartition("/")[0]],
        }.get(reference.kind, [url])
        # The looser spelling has no scheme or port, which may be all that tells two URLs apart.
        for spell in (str, plain_url):
            known = {spell(given): path for given, path in self._stand_ins.items()}
            if found := next((known[one] for one in map(spell, urls) if one in known), None):
                return found
        return None


def _parse(value: str) -> tuple[str, Path]:
    """Split at the first "=" that a real path follows, as a URL or a path may hold one too."""
    pairs = [(value[:at], value[at + 1 :]) for at, mark in enumerate(value) if mark == "="]
    splits = [(url, Path(path).expanduser()) for url, path in pairs if url and path]
    if not splits:
        raise TopoplanError("--source takes URL=PATH, such as https://charts.example.com=./charts")
    for url, path in splits:
        if path.exists():
            return without_credentials(url).rstrip("/"), path
    raise TopoplanError(f"--source: there is no file or folder {splits[-1][1]}")
