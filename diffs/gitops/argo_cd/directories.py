"""Read a source that is a directory of plain manifests."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Final

from diffs.gitops.argo_cd.globs import matcher
from diffs.gitops.argo_cd.locations import files_below, within
from diffs.load.documents import parse_documents
from diffs.load.follower import Repository
from diffs.load.manifests import resources_in
from diffs.load.renderer import Built
from diffs.load.text import decode, peek_text
from diffs.load.trees import MANIFEST_SUFFIXES, Source
from diffs.model.errors import InputError, LimitError, UnsupportedError
from diffs.model.limits import Limits
from diffs.model.resource import Resource
from diffs.model.values import Object, as_list, dig

_JSONNET: Final = ".jsonnet"
_SKIP_MARKER: Final = "+argocd:skip-file-rendering"
_IMPORT: Final = re.compile(r"""\bimport(?:str|bin)?\s*@?["']([^"'\n]+)["']""")


class Directory:
    def __init__(self, top: Source, folder: str, options: Object, repository: Repository) -> None:
        self._top, self._folder, self._options = top, folder, options
        self._repository = repository

    def reach(self) -> set[str]:
        chosen = list(self._chosen())
        found = {path: within(self._top, path) for path in (*chosen, *self._imported(chosen))}
        # A link that leads outside must reach the build, under a name that nothing can read.
        outside = (f"{self._top.path}/{path}/outside" for path in chosen if not found[path])
        return {*(file.path for file in found.values() if file), *outside}

    def build(self) -> Built:
        built = Built()
        for path in self._chosen():
            file = within(self._top, path)
            if file is None:
                raise InputError("the link leads out of the repository", path)
            if file.tree.is_file(file.path):
                built.resources += _objects(file, self._repository.builds.limits)
        return built

    def _chosen(self) -> Iterator[str]:
        options = self._options
        start = len(self._folder) + 1 if self._folder else 0
        include, exclude = (options.get(key) for key in ("include", "exclude"))
        for path in files_below(self._top, self._folder, self._repository):
            name = path[start:]
            if (
                (options.get("recurse") or "/" not in name)
                and name.endswith((*MANIFEST_SUFFIXES, _JSONNET))
                and not (exclude and matcher(exclude, "filter")(name))
                and (not include or matcher(include, "filter")(name))
            ):
                yield path

    def _imported(self, files: Iterable[str]) -> set[str]:
        """Find what the Jsonnet files import, directly or not."""
        libraries = [self._folder, *as_list(dig(self._options, "jsonnet", "libs"))]
        waiting, found = [path for path in files if path.endswith(_JSONNET)], set[str]()
        while waiting:
            file = within(self._top, path := waiting.pop())
            if not (file and file.tree.is_file(file.path)):
                continue
            names = _IMPORT.findall(peek_text(file.tree.peek(file.path)))
            folders = (posixpath.dirname(path), *libraries)
            paths = {posixpath.normpath(posixpath.join(f, name)) for f in folders for name in names}
            waiting += paths - found
            found |= paths
        return found


def _objects(file: Source, limits: Limits) -> list[Resource]:
    """Count a file as read only if it is a manifest, so that the plan names any other's edit."""
    name, data = file.tree.display(file.path), file.tree.peek(file.path)
    text = peek_text(data)
    if _SKIP_MARKER in text:
        file.tree.read(file.path)
        return []
    if name.endswith(_JSONNET):
        raise UnsupportedError("topoplan does not run Jsonnet", name)
    try:
        found = list(resources_in(parse_documents(decode(data, name), name, limits), name))
    except InputError as error:
        is_meant = all(word in text for word in ("apiVersion:", "kind:", "metadata:"))
        if is_meant or name.endswith(".json") or isinstance(error, LimitError):
            raise
        return []
    file.tree.read(file.path)
    return found
