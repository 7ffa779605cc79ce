"""Turn a chart's package, an artifact's layer or one file into content."""

import posixpath
from dataclasses import replace

from diffs.load.archives import is_archive
from diffs.load.references import Reference
from diffs.load.unpacker import Unpacker
from diffs.model.limits import Limits
from diffs.remote.content import Content, SourceError, blob_id, sha256
from diffs.remote.versions import is_exact


def from_package(reference: Reference, version: str, data: bytes, limits: Limits) -> Content:
    if reference.kind == "file":
        name = posixpath.basename(reference.public_url.rstrip("/"))
        return replace(_of_files({name: data}, "", data), path=name, is_floating=True)
    if not is_archive(data):
        raise SourceError("it is not an archive")
    unpacker = Unpacker(limits)
    unpacker.unpack(data, "its archive")
    files = unpacker.files
    tops = {name.partition("/")[0] for name in files}
    is_chart = len(tops) == 1 and f"{min(tops)}/Chart.yaml" in files
    if reference.kind == "chart" and not is_chart:
        raise SourceError("its archive holds no chart")
    return replace(
        _of_files(files, version.replace("_", "+") if is_chart else version, data),
        path=min(tops) if is_chart else "",
        is_floating=is_floating(reference),
    )


def is_floating(reference: Reference) -> bool:
    return not (reference.digest or is_exact(reference.version))


def _of_files(files: dict[str, bytes], version: str, package: bytes) -> Content:
    listing = {name: blob_id(data) for name, data in files.items()}
    return Content(version=version, digest=sha256(package), listing=listing, read=lambda _: files)
