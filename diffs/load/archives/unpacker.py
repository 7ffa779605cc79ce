"""zip and tar archives, unpacked in memory and within limits."""

import gzip
import io
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, cast

from diffs.load.archives.recognition import BINARY_PLAN, LONGEST_NAME, is_tar, is_zip, safe_name
from diffs.load.trees import DanglingLink, MemoryTree, is_within
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import MEGABYTE, Limits

_ZIP_ENTRY = b"PK\x01\x02"
_ZIP_ENCRYPTED = 0x1
# Folders are entries too, and cost as much to read as empty files.
_ENTRIES_PER_FILE = 3
_MOST_LINKS = 40
# Even generated manifests compress less than this. Blank lines reach a thousand.
_HIGHEST_RATIO = 250
_ALWAYS_UNPACKED = 8 * MEGABYTE
_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError)


class Unpacker:
    """Gathers the files of one input, counting them against the limits.

    A link to nothing is refused, unless `keeps_dangling` puts a DanglingLink in its place.
    """

    def __init__(self, limits: Limits, keeps_dangling: bool = False) -> None:
        self.files: dict[str, bytes] = {}
        self._limits, self._keeps_dangling = limits, keeps_dangling
        self._bytes_left = limits.max_unpacked_mb * MEGABYTE
        self._plausible_left = _ALWAYS_UNPACKED
        self._entries_left = limits.max_files * _ENTRIES_PER_FILE
        # The symbolic links of the archive that is being unpacked, with their targets.
        self._links: dict[str, str] = {}

    def add(self, name: str, size: int, read: Callable[[], bytes], container: str) -> None:
        if len(self.files) >= self._limits.max_files:
            raise self._too_many(container)
        self._require_room(size, container)
        if name in self.files:
            raise InputError(f"it holds {name!r} twice", container)
        self._bytes_left -= size
        self.files[name] = read()

    def unpack(self, data: bytes, archive: str, prefix: str = "") -> None:
        self._plausible_left += len(data) * _HIGHEST_RATIO
        try:
            if is_zip(data):
                self._unzip(data, archive, prefix)
            elif is_tar(data):
                self._untar(io.BytesIO(data), archive, prefix)
            else:
                self._gunzip(data, archive, prefix)
        except (*_DAMAGED, NotImplementedError, RecursionError) as error:
            raise InputError(f"the archive cannot be read: {error}", archive) from None
        self._copy_links(archive, prefix)

    def _copy_links(self, archive: str, prefix: str) -> None:
        """Put a copy in place of each link. No link is followed out of its own archive."""
        links, self._links = self._links, {}
        waiting = {name: _destination(name, links) for name in links}
        for _ in range(_MOST_LINKS):
            if not waiting:
                return
            # A link waits for those in its target, and for those on the way to its target.
            unresolved, listed = MemoryTree(dict.fromkeys(waiting, b"")), MemoryTree(self.files)
            ready = [
                name
                for name, path in waiting.items()
                if path == "." or is_within(name, path) or not unresolved.is_folder(f"/{path}")
                if not any(folder in waiting for folder in _folders_above(path))
            ]
            for name in ready or list(waiting):
                self._copy(name, waiting.pop(name), listed, archive, prefix)
        if waiting:
            raise _link(min(waiting), archive)

    def _copy(self, name: str, path: str, listed: MemoryTree, archive: str, prefix: str) -> None:
        top = posixpath.normpath(f"/{prefix}{path}")
        escapes = path.partition("/")[0] in ("", "..")
        found = [] if escapes else [top] if listed.is_file(top) else list(listed.walk(top))
        if not found:
            # Tools link out of their hidden folders, as .venv and .terraform do.
            is_hidden = any(folder.startswith(".") for folder in name.split("/")[:-1])
            if not self._keeps_dangling or (escapes and not is_hidden):
                raise _link(name, archive)
            target = path.encode(errors="replace")
            self.add(prefix + name, len(target), partial(DanglingLink, target), archive)
        # A link to a folder above it holds nothing that the archive lacks.
        for file in () if is_within(f"/{prefix}{name}", top) else found:
            data, copy = listed.files[file], prefix + name + file.removeprefix(top)
            self.add(copy, len(data), partial(type(data), data), archive)

    def _unzip(self, data: bytes, archive: str, prefix: str) -> None:
        if data.count(_ZIP_ENTRY) > self._entries_left:
            raise self._too_many(archive)
        with zipfile.ZipFile(io.BytesIO(data)) as opened:
            if "tfplan" in opened.namelist() and "tfstate" in opened.namelist():
                raise InputError(BINARY_PLAN, archive)
            self._admit(sum(entry.file_size for entry in opened.infolist()), archive)
            for entry in opened.infolist():
                name = safe_name(entry.filename, archive)
                if entry.flag_bits & _ZIP_ENCRYPTED:
                    raise InputError("the archive is protected by a password", archive)
                # Python cannot bound how much one read of the other methods inflates.
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InputError("only stored and deflated zip entries are read", archive)
                if stat.S_ISLNK(entry.external_attr >> 16):
                    with opened.open(entry) as member:
                        self._links[name] = member.read(LONGEST_NAME).decode(errors="replace")
                elif not entry.filename.endswith(("/", "\\")):
                    with opened.open(entry) as member:
                        read = partial(member.read, entry.file_size)
                        self.add(prefix + name, entry.file_size, read, archive)

    def _gunzip(self, data: bytes, archive: str, prefix: str) -> None:
        # Measure first, so that a bomb is refused without being held in memory.
        headers = self._entries_left * 4 * tarfile.BLOCKSIZE
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            head = stream.read(tarfile.BLOCKSIZE)
            size = len(head)
            while block := stream.read(MEGABYTE):
                size += len(block)
                self._require_room(size - headers, archive)
            stream.seek(0)
            if is_tar(head) or not any(head):
                self._untar(cast(IO[bytes], stream), archive, prefix)
            else:
                self._admit(size, archive)
                name = posixpath.basename(archive).removesuffix(".gz")
                self.add(prefix + name, size, partial(stream.read, size), archive)

    def _untar(self, stream: IO[bytes], archive: str, prefix: str) -> None:
        with tarfile.open(fileobj=stream, mode="r:", tarinfo=_SmallHeaders) as opened:
            files, size = [], 0
            for entry in opened:
                self._entries_left -= 1
                if self._entries_left < 0:
                    raise self._too_many(archive)
                name = safe_name(entry.name, archive)
                if entry.isfile():
                    files.append((name, entry))
                    size += entry.size
                    self._require_room(size, archive)
                elif entry.issym():
                    self._links[name] = entry.linkname
                elif not entry.isdir():
                    raise _link(name, archive)
            # tarfile takes a missing or damaged header for the end of the archive.
            stream.seek(opened.offset)
            if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise ValueError("it is cut short or damaged")
            self._admit(size, archive)
            for name, entry in files:
                if member := opened.extractfile(entry):
                    self.add(prefix + name, entry.size, member.read, archive)

    def _admit(self, size: int, archive: str) -> None:
        """Check an archive's whole content before any of it is held in memory."""
        self._require_room(size, archive)
        self._plausible_left -= size
        if self._plausible_left < 0:
            cause = (
                f"it unpacks to {size // MEGABYTE} MB, over {_HIGHEST_RATIO} times its size, as a "
                "zip bomb does; if the files are real, pass them unpacked"
            )
            raise LimitError(cause, archive)

    def _require_room(self, size: int, container: str) -> None:
        if size > self._bytes_left:
            megabytes = self._limits.max_unpacked_mb
            cause = f"it unpacks to more than {megabytes} MB (TOPOPLAN_MAX_UNPACKED_MB)"
            raise LimitError(cause, container)

    def _too_many(self, container: str) -> LimitError:
        return LimitError(
            f"more than {self._limits.max_files:,} files (TOPOPLAN_MAX_FILES)", container
        )


class _SmallHeaders(tarfile.TarInfo):
    """tarfile reads a long-name or pax header whole, whatever size it claims."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_SmallHeaders":
        entry = super().frombuf(buf, encoding, errors)
        if not entry.isfile() and entry.size > 16 * LONGEST_NAME:
            raise ValueError("a tar header is too large")
        return entry


def _destination(path: str, links: dict[str, str]) -> str:
    for _ in range(_MOST_LINKS):
        if path in links:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), links[path]))
    return path


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _link(name: str, archive: str) -> InputError:
    cause = f"{name!r} is a link to something that the archive lacks, or a special file; remove it"
    return InputError(cause, archive)
