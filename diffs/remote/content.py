"""Hold one version of a remote source, and show it to builds as a tree."""

import hashlib
import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Final, Protocol

from diffs.load.linked_tree import LinkedTree
from diffs.load.references import Reference
from diffs.model.errors import InputError, LimitError, UnavailableError
from diffs.model.limits import MEGABYTE, Limits
from diffs.model.sources import SourceOrigin

# In a listing, this comes before the target of a symbolic link.
LINK: Final = "-> "


class SourceError(Exception):
    """A source cannot be had. The text completes "chart … is not available: "."""


@dataclass(frozen=True, kw_only=True)
class Content:
    """The files of a remote source at one version."""

    version: str
    digest: str
    # The Git blob id of each file, by its path from the top.
    listing: Mapping[str, str]
    # Gives a file by its path, with any others that cost nothing more. Raises SourceError.
    read: Callable[[str], Mapping[str, bytes]]
    # The chart's folder, or the one file.
    path: str = ""
    # The archive or file that all of it came from, if there is one.
    package: bytes | None = None
    origin: SourceOrigin = "download"
    # Whether the same reference may come to other content tomorrow.
    is_floating: bool = False
    # A stand-in that gives the same files whichever version is asked for.
    ignores_version: bool = False
    # A floating reference that was not looked up again, but taken from the cache.
    may_be_stale: bool = False


class Provider(Protocol):
    def find(self, reference: Reference) -> Content | None:
        """Give None to let the next provider try, or raise SourceError."""


def blob_id(data: bytes, algorithm: str = "sha256") -> str:
    """Hash a file as Git does, so that a repository's listing needs no reading."""
    return hashlib.new(algorithm, b"blob %d\0%s" % (len(data), data)).hexdigest()


def sha256(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def listing_digest(listing: Mapping[str, str]) -> str:
    text = "".join(f"{name}\0{listing[name]}\0" for name in sorted(listing))
    return sha256(text.encode(errors="surrogateescape"))


def too_large(limits: Limits) -> SourceError:
    return SourceError(f"it is larger than {limits.max_fetch_mb} MB (TOPOPLAN_MAX_FETCH_MB)")


def too_slow(limits: Limits) -> SourceError:
    seconds = limits.max_fetch_seconds
    return SourceError(f"it took over {seconds} seconds (TOPOPLAN_MAX_FETCH_SECONDS)")


def require_few_files(count: int, limits: Limits) -> None:
    """Allow a source more files than an upload, since few of them are ever read."""
    if count > 10 * limits.max_files:
        raise SourceError(f"it has over {10 * limits.max_files:,} files (10 x TOPOPLAN_MAX_FILES)")


class RemoteTree(LinkedTree):
    """Reads a file only when a build looks at it."""

    def __init__(self, content: Content, name: str, limits: Limits) -> None:
        # Git stores any name, and a chart's files are later copied to disk.
        if any({"", ".", ".."} & {*path.split("/")} or "\0" in path for path in content.listing):
            raise SourceError("the path of one of its files leads outside it")
        super().__init__(dict.fromkeys(content.listing, b""))
        self.content, self._name, self._limits = content, name, limits
        # The files that any build looked at. They are all that another machine needs.
        self.seen: set[str] = set()
        self.loaded: dict[str, bytes] = {}
        self._size = 0

    def peek(self, path: str) -> bytes:
        name = (self.resolve("/", path[1:]) or "")[1:]
        if name not in self.content.listing:
            raise InputError("no such file", self.display(path))
        if name not in self.loaded:
            self._load(name)
        self.seen.add(name)
        return self.loaded[name]

    def display(self, path: str) -> str:
        return posixpath.normpath(f"{self._name}/{path}")

    def _load(self, name: str) -> None:
        try:
            found = self.content.read(name)
        except SourceError as error:
            raise UnavailableError(str(error), self.display(name)) from None
        self._size += sum(len(data) for other, data in found.items() if other not in self.loaded)
        if self._size > (megabytes := self._limits.max_unpacked_mb) * MEGABYTE:
            cause = f"the files hold over {megabytes} MB (TOPOPLAN_MAX_UNPACKED_MB)"
            raise LimitError(cause, self._name)
        self.loaded.update(found)

    def _is_link(self, path: str) -> bool:
        return self.content.listing.get(path[1:], "").startswith(LINK)

    def _link_target(self, path: str) -> str:
        return self.content.listing[path[1:]].removeprefix(LINK)
