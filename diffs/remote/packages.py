"""Turn a chart's package, an artifact's layer or one file into content."""

import posixpath
from typing import NamedTuple

from diffs.load.archives.recognition import is_archive
from diffs.load.archives.unpacker import Unpacker
from diffs.load.archives.xpkg import STREAM, package_files
from diffs.load.documents import parse_documents
from diffs.load.references import XPKG, Reference
from diffs.load.text import decode
from diffs.model.limits import Limits
from diffs.model.values import as_map
from diffs.remote.content import Content, SourceError, blob_id, sha256
from diffs.remote.versions import is_exact


class Package(NamedTuple):
    data: bytes
    # The version or tag that was chosen. Empty: a chart's own version.
    version: str = ""
    # Set for an OCI artifact, which a cluster knows by this digest.
    manifest_digest: str = ""


def from_package(reference: Reference, package: Package, limits: Limits) -> Content:
    version = package.version
    if reference.kind == "file":
        path = posixpath.basename(reference.public_url.rstrip("/"))
        files = {path: package.data}
    else:
        files = _unpack(package.data, limits)
        if reference.media_type == XPKG and STREAM not in files:
            files = package_files(files, "its archive", limits)
        tops = {name.partition("/")[0] for name in files}
        path = min(tops) if len(tops) == 1 and f"{min(tops)}/Chart.yaml" in files else ""
        if reference.kind == "chart" and not path:
            raise SourceError("its archive holds no chart")
        if path:
            version = version.replace("_", "+") or _own_version(files[f"{path}/Chart.yaml"])
    return Content(
        version=version,
        digest=package.manifest_digest or sha256(package.data),
        listing={name: blob_id(data) for name, data in files.items()},
        read=lambda _: files,
        path=path,
        package=package.data,
        is_floating=not (reference.digest or is_exact(reference.version)),
    )


def _unpack(data: bytes, limits: Limits) -> dict[str, bytes]:
    if not is_archive(data):
        raise SourceError("it is not an archive")
    unpacker = Unpacker(limits)
    unpacker.unpack(data, "its archive")
    return unpacker.files


def _own_version(chart_file: bytes) -> str:
    documents = parse_documents(decode(chart_file, "Chart.yaml"), "Chart.yaml")
    return str(as_map(documents[0].value).get("version", "")) if documents else ""
