"""Answer a reference from the local file or folder that --source names."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Final

from diffs.load.git.tree import run_git
from diffs.load.references import XPKG, Reference
from diffs.load.trees import DiskTree
from diffs.model.limits import Limits
from diffs.model.wording import some_of
from diffs.remote.content import (
    LINK,
    Content,
    SourceError,
    blob_id,
    listing_digest,
    require_few_files,
)
from diffs.remote.git_objects import from_history
from diffs.remote.packages import Package, from_package
from diffs.remote.versions import choose, is_exact

_PACKAGE: Final = re.compile(r"(.+?)-(v?\d+\.\d+\.\d+.*|v?[\d.]+)\.(?:tgz|xpkg)")


def from_stand_in(reference: Reference, path: Path, limits: Limits) -> Content:
    if reference.kind == "file":
        found = from_package(reference, Package(DiskTree(limits).peek(str(path))), limits)
    elif reference.media_type == XPKG and path.is_file():
        package = Package(DiskTree(limits).peek(str(path)), reference.requested)
        found = replace(from_package(reference, package, limits), ignores_version=True)
    elif not path.is_dir():
        raise SourceError("--source must name a folder for it")
    elif reference.kind == "git":
        found = _from_repository(reference, path, limits)
    elif (packages := _packages(reference, path)) or reference.kind == "chart":
        found = _from_packages(reference, packages, limits)
    else:
        found = _from_folder(reference, path, limits)
    return replace(found, origin="stand-in")


def _from_repository(reference: Reference, folder: Path, limits: Limits) -> Content:
    """Take a checkout's own branch from its files, and other revisions from its history."""
    is_bare = (folder / "objects").is_dir() and (folder / "HEAD").is_file()
    if is_bare or (folder / ".git").exists():
        branch = run_git(folder, "symbolic-ref", "--short", "HEAD", check=False).decode().strip()
        is_current = reference.requested in ("HEAD", branch)
        if is_current and not is_bare:
            return replace(_from_folder(reference, folder, limits), ignores_version=False)
        wanted = Reference.git(reference.url, branch) if is_current else reference
        if found := from_history(folder, wanted, limits):
            return found
    return _from_folder(reference, folder, limits)


def _packages(reference: Reference, folder: Path) -> dict[str, Path]:
    """List the packages of the wanted chart, by version."""
    charts: dict[str, dict[str, Path]] = {}
    for file in folder.glob("*.xpkg" if reference.media_type == XPKG else "*.tgz"):
        if parts := _PACKAGE.fullmatch(file.name):
            charts.setdefault(parts[1], {})[parts[2]] = file
    name = (reference.name or reference.public_url).rpartition("/")[2]
    # An OCI repository need not be named after the chart in it.
    if reference.kind == "artifact" and len(charts) == 1:
        name = min(charts)
    if charts and name not in charts:
        raise SourceError(f"the --source folder has no {name}-VERSION.tgz")
    return charts.get(name, {})


def _from_packages(reference: Reference, packages: dict[str, Path], limits: Limits) -> Content:
    # A tag such as v1.2.3 may stand for the chart 1.2.3.
    semver = reference.semver or (reference.version if is_exact(reference.version) else "")
    version = choose(replace(reference, semver=semver), packages)
    if version is None:
        held = f"only {some_of(sorted(packages))}" if packages else "no NAME-VERSION.tgz"
        raise SourceError(f"the --source folder has {held}")
    package = Package(DiskTree(limits).peek(str(packages[version])), version)
    found = from_package(reference, package, limits)
    return replace(found, ignores_version=bool(reference.digest))


def _from_folder(reference: Reference, folder: Path, limits: Limits) -> Content:
    def read(name: str) -> dict[str, bytes]:
        return {name: DiskTree(limits).peek(str(folder / name))}

    listing = {}
    for name in _file_names(folder):
        if (file := folder / name).is_symlink():
            listing[name] = f"{LINK}{file.readlink()}"
        elif file.is_file():
            listing[name] = blob_id(read(name)[name])
        require_few_files(len(listing), limits)
    return Content(
        version=reference.requested,
        digest=listing_digest(listing),
        listing=listing,
        read=read,
        ignores_version=True,
    )


def _file_names(folder: Path) -> Iterator[str]:
    if (folder / ".git").exists():
        listed = run_git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        yield from os.fsdecode(listed).split("\0")[:-1]
        return
    for parent, folders, files in os.walk(folder):
        folders[:] = (name for name in folders if name != ".git")
        yield from (os.path.relpath(Path(parent, name), folder) for name in (*folders, *files))
