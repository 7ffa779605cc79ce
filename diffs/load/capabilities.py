"""Describe a cluster as a chart sees it in `.Capabilities`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, Protocol, runtime_checkable

from diffs.load.documents import parse_documents
from diffs.load.manifests import resources_in
from diffs.load.text import decode, peek_text
from diffs.model.errors import InputError
from diffs.model.values import Object, as_list, dig


class Capabilities(NamedTuple):
    version: str
    # Each `group/version`, and each `group/version/Kind`.
    api_versions: tuple[str, ...]
    # Whether the cluster itself said so. Otherwise it may serve more.
    is_complete: bool = False


@runtime_checkable
class Discoverable(Protocol):
    def capabilities(self) -> Capabilities: ...


def served_by(body: Object) -> Iterator[str]:
    """Yield the API versions that a CustomResourceDefinition adds. Any other object adds none."""
    spec = body.get("spec") if body.get("kind") == "CustomResourceDefinition" else None
    for version in as_list(dig(spec, "versions")):
        if dig(version, "served") is not False:
            api_version = f"{dig(spec, 'group')}/{dig(version, 'name')}"
            yield from (api_version, f"{api_version}/{dig(spec, 'names', 'kind')}")


def served_by_files(files: Iterable[bytes]) -> list[str]:
    with_crds = (data for data in files if "CustomResourceDefinition" in peek_text(data))
    return [version for data in with_crds for version in _served_by_file(data)]


@lru_cache(maxsize=64)  # Both sides of a plan mostly have the same files.
def _served_by_file(data: bytes) -> tuple[str, ...]:
    with suppress(InputError):  # Whatever builds the file reports this.
        resources = resources_in(parse_documents(decode(data)), "")
        return tuple(version for resource in resources for version in served_by(resource.body))
    return ()
