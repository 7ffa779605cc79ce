"""Carry remote sources in one zip file, so that another machine builds the same plan offline.

`index.json` has an entry for each reference's key. Every other member is named by its blob id. A
package goes whole. Of a repository or folder, only the listing and the files that were read go.
"""

import io
import json
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from typing import Final, get_args

from diffs.load.archives.unpacker import Unpacker
from diffs.load.references import Reference
from diffs.model.errors import InputError
from diffs.model.limits import Limits
from diffs.model.sources import SourceOrigin
from diffs.model.values import Json, Object
from diffs.remote.content import Content, RemoteTree, SourceError, blob_id, require_few_files
from diffs.remote.packages import Package, from_package
from diffs.remote.usage import Asked

_INDEX: Final = "index.json"
_TEXTS: Final = ("version", "digest", "path", "origin")
_FLAGS: Final = ("is_floating", "ignores_version", "may_be_stale")
_LONGEST_TEXT: Final = 2000
_SHA1_DIGITS: Final = 40


def pack_bundle(sides: Iterable[Asked]) -> bytes | None:
    """Give None if no source was found and none was tried."""
    index: Object = {}
    members: dict[str, bytes] = {}
    for reference, found in (pair for asked in sides for pair in asked.items()):
        if isinstance(found, RemoteTree):
            index[reference.key] = _entry(found, members)
        elif found:
            index[reference.key] = {"failure": found[:_LONGEST_TEXT]}
    return _zip(index, members)


def _zip(index: Object, blobs: dict[str, bytes]) -> bytes | None:
    if not index:
        return None
    members = blobs | {_INDEX: json.dumps(index, sort_keys=True).encode()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


def _entry(tree: RemoteTree, members: dict[str, bytes]) -> Object:
    content = tree.content
    entry = {name: getattr(content, name) for name in (*_TEXTS, *_FLAGS)}
    if content.package is not None:
        members[name := blob_id(content.package)] = content.package
        return entry | {"package": name}
    members.update((content.listing[name], tree.loaded[name]) for name in tree.seen)
    return entry | {"listing": content.listing}


class Bundle:
    """Provides the sources in a bundle, which may have come from anyone."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        unpacker = Unpacker(limits)
        unpacker.unpack(data, "sources")
        self._members, self._limits = unpacker.files, limits
        try:
            self._index: Object = json.loads(self._members.pop(_INDEX))
            is_valid = all(map(self._is_valid, self._index.values()))
        except (ValueError, LookupError, AttributeError, TypeError, RecursionError):
            is_valid = False
        if not (is_valid and all(_has_id(data, name) for name, data in self._members.items())):
            raise InputError("this is not what `topoplan submit` packs, or is damaged", "sources")

    def holds(self, reference: Reference) -> bool:
        return "digest" in self._index.get(reference.key, ())

    def without_floating(self) -> bytes | None:
        """Pack the entries that will still be right for a later plan."""
        index = {
            key: entry
            for key, entry in self._index.items()
            if not ("failure" in entry or entry["is_floating"] or entry["ignores_version"])
        }
        return _zip(index, self._members)

    def find(self, reference: Reference) -> Content | None:
        if (entry := self._index.get(reference.key)) is None:
            return None
        if "failure" in entry:
            raise SourceError(entry["failure"])
        facts = {name: entry[name] for name in ("origin", *_FLAGS)}
        if "package" in entry:
            manifest = entry["digest"] if reference.kind == "artifact" else ""
            package = Package(self._members[entry["package"]], entry["version"], manifest)
            return replace(from_package(reference, package, self._limits), **facts)
        listing = entry["listing"]
        require_few_files(len(listing), self._limits)

        def read(name: str) -> dict[str, bytes]:
            if listing[name] not in self._members:
                raise SourceError("the file was not stored with the plan; submit the change again")
            return {name: self._members[listing[name]]}

        version, digest = entry["version"], entry["digest"]
        return Content(version=version, digest=digest, listing=listing, read=read, **facts)

    def _is_valid(self, entry: Json) -> bool:
        if entry.keys() == {"failure"}:
            return _is_text(entry["failure"])
        if "package" in entry:
            has_files = entry["package"] in self._members
        else:
            has_files = all(isinstance(value, str) for value in entry["listing"].values())
        return (
            has_files
            and "failure" not in entry
            and all(_is_text(entry[name]) for name in _TEXTS)
            and all(isinstance(entry[name], bool) for name in _FLAGS)
            and entry["origin"] in get_args(SourceOrigin)
        )


def _is_text(value: Json) -> bool:
    """Encoding raises ValueError for a lone surrogate, which no plan can hold."""
    return isinstance(value, str) and len(value.encode()) <= 4 * _LONGEST_TEXT


def _has_id(data: bytes, name: str) -> bool:
    return name == blob_id(data, "sha1" if len(name) == _SHA1_DIGITS else "sha256")
