"""A path on the command line, or the files of an upload, as something to read from."""

import os
import posixpath
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from diffs.load.archives.recognition import is_archive, safe_name
from diffs.load.references import without_credentials
from diffs.load.trees import DiskTree, Source
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import DEFAULT_LIMITS, MEGABYTE, Limits

STDIN = "-"


def open_path(path: str | Path, limits: Limits = DEFAULT_LIMITS) -> Source:
    """A file, a folder, an archive, or `-` for standard input."""
    name = str(path)
    if not name:  # Often an unset shell variable. It must not pass for the current folder.
        raise InputError("a path is empty")
    most = limits.max_upload_mb * MEGABYTE + 1
    if name == STDIN:
        return open_upload([("<stdin>", sys.stdin.buffer.read(most))], limits)[0]
    tree = DiskTree(limits, show_absolute=Path(name).is_absolute())
    absolute = os.path.abspath(name)  # noqa: PTH100 - resolve() would rename a link.
    if tree.is_folder(absolute):
        return Source(tree, os.path.realpath(absolute))
    if tree.is_file(absolute):
        data = tree.read(absolute)
        if not is_archive(data):
            return Source(tree, absolute)
    else:
        data = _read_pipe(name, most)
    return open_upload([(Path(name).name, data)], limits)[0]


def _read_pipe(name: str, most: int) -> bytes:
    """A shell's `<(helm template ...)` is a path, but not a regular file."""
    if name.startswith(("http://", "https://")):
        raise InputError("a URL is not read; download the file first", without_credentials(name))
    try:
        with Path(name).open("rb") as pipe:
            return pipe.read(most)
    except OSError as error:
        raise InputError(str(error.strerror).lower(), name) from None


def open_upload(
    files: Iterable[tuple[str, bytes]], limits: Limits = DEFAULT_LIMITS
) -> list[Source]:
    """Named files as one tree. A lone archive is the whole tree; one of several is a folder."""
    from diffs.load.archives.packed_links import tree_of
    from diffs.load.archives.unpacker import Unpacker
    from diffs.load.archives.xpkg import STREAM, read_package

    uploaded = [(safe_name(name or "upload"), data) for name, data in files]
    if not uploaded:
        return []
    if sum(len(data) for _, data in uploaded) > limits.max_upload_mb * MEGABYTE:
        cause = f"the input is larger than {limits.max_upload_mb} MB (TOPOPLAN_MAX_UPLOAD_MB)"
        raise LimitError(cause, uploaded[0][0] if len(uploaded) == 1 else None)
    unpacker = Unpacker(limits, keeps_dangling=True)
    taken: dict[str, int] = {}
    picked = set()
    for given_name, data in uploaded:
        name = _unused(given_name, taken)
        if name.endswith(".xpkg") and is_archive(data):
            name, data = f"{name}/{STREAM}", read_package(data, name, limits)
        if is_archive(data) and (len(uploaded) == 1 or "/" not in name):
            unpacker.unpack(data, name, "" if len(uploaded) == 1 else f"{name}/")
        else:
            unpacker.add(name, len(data), partial(bytes, data), name)
            if "/" not in name or len(uploaded) == 1:
                picked.add(f"/{name}")
    tree = tree_of(unpacker.files, limits)
    if len(uploaded) == 1 and picked:
        return [Source(tree, picked.pop())]
    return [Source(tree, "/", frozenset(picked))]


def _unused(name: str, taken: dict[str, int]) -> str:
    """Files from different folders can arrive under one name, and none may be lost."""
    taken[name] = taken.get(name, 0) + 1
    if taken[name] == 1:
        return name
    stem, extension = posixpath.splitext(name)
    return _unused(f"{stem} ({taken[name]}){extension}", taken)
