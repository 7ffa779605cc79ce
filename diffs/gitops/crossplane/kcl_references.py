"""Open what a KCL source or dependency names: an OCI artifact, a Git repository or a URL."""

import re
from typing import Final
from urllib.parse import parse_qsl

from diffs.load.follower import Repository
from diffs.load.references import Reference
from diffs.load.trees import Source
from diffs.model.errors import InputError
from diffs.model.values import Json, as_map

# Where KCL looks for a module that is named only by its version.
_DEFAULT_REGISTRY: Final = "oci://ghcr.io/kcl-lang"
_TAGGED: Final = re.compile(r"(oci://[^/]+/[^:@?]+)(?::([^@?]+))?(?:@([^?]+))?(?:\?tag=(.+))?")
_COMMIT: Final = re.compile(r"[0-9a-f]{40}")


def locate(source: str, repository: Repository) -> Source:
    """Open a step's `source`, in the forms of go-getter that function-kcl takes."""
    if parts := _TAGGED.fullmatch(source):
        tag = parts[2] or parts[4] or ""
        reference = Reference.artifact(parts[1], tag=tag, digest=parts[3] or "")
        return repository.builds.open(reference).source
    if source.startswith(("http://", "https://", "oci://")):
        return repository.builds.open(Reference.file(source)).source
    location, _, query = source.removeprefix("git::").partition("?")
    scheme, _, rest = location.rpartition("://")
    url, _, folder = rest.partition("//")
    if not source.startswith("git::"):
        host, *steps = url.split("/")
        url, folder = "/".join([host, *steps[:2]]), "/".join(filter(None, [*steps[2:], folder]))
    url = url if "@" in url and not scheme else f"{scheme or 'https'}://{url}"
    top = _open_git(url, dict(parse_qsl(query)).get("ref", ""), repository)
    if (path := top.tree.resolve(top.path, folder or ".")) is None:
        raise InputError(f"{folder} is outside its repository")
    return Source(top.tree, path)


def open_dependency(name: str, written: Json, repository: Repository) -> Source:
    """Open an entry of `[dependencies]` that is not a path."""
    spec = {key: str(value) for key, value in as_map(written).items()}
    if "git" in spec:
        revision = spec.get("commit") or spec.get("tag") or spec.get("branch", "")
        return _open_git(spec["git"], revision, repository)
    tag = spec.get("tag") or spec.get("version", "") if spec else str(written)
    url = spec.get("oci") or f"{_DEFAULT_REGISTRY}/{name}"
    reference = Reference.artifact(url, tag=tag, semver="" if tag else "*")
    return repository.builds.open(reference).source


def _open_git(url: str, revision: str, repository: Repository) -> Source:
    # A commit is the same in whichever repository it is found.
    is_here = _COMMIT.fullmatch(revision) or repository.is_at(url, ())
    checkout = repository.top if is_here else None
    return repository.builds.open(Reference.git(url, revision), checkout).source
