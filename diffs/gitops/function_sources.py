"""Find the source files of a Composition's functions, so that an edit to them is not overlooked."""

import posixpath
from collections.abc import Iterator
from typing import Final

from diffs.load.follower import Followed, FollowerInfo, Link, Repository, Verdict
from diffs.load.renderer import Reach
from diffs.load.trees import Source, is_prose
from diffs.model.applier import Applier
from diffs.model.resource import Resource
from diffs.model.values import Json, Object, as_list, dig

_GROUP: Final = "apiextensions.crossplane.io"


class FunctionSources:
    def paths(self, body: Object) -> Iterator[str]:
        for step in as_list(dig(body, "spec", "pipeline")):
            # A project names an embedded function after the project and the function's folder.
            name = str(dig(step, "functionRef", "name"))
            yield from (f"functions/{name[start:]}" for start in range(len(name)))

    def follow(self, pointer: Resource, repository: Repository) -> Iterator[Link]:
        top = repository.top
        steps = as_list(dig(pointer.body, "spec", "pipeline"))
        named = [*self.paths(pointer.body), *filter(None, map(_path_of_source, steps))]
        files = {file for path in named for file in _files_at(top, path)}
        if any(map(_is_packaged_kcl, steps)):
            files.update(p for p in top.tree.walk(top.path) if p.endswith((".k", "/kcl.mod")))
        if files:
            yield Link(None, Applier("kubectl"), Reach(frozenset(files)))

    def compare(self, old: Followed | None, new: Followed | None) -> Verdict:
        return Verdict()


def _path_of_source(step: Json) -> str | None:
    source = dig(step, "input", "spec", "source") or dig(step, "input", "fileSystem", "dirPath")
    is_path = isinstance(source, str) and len(source.split()) == 1 and "://" not in source
    return posixpath.normpath(source).lstrip("/") if is_path else None


def _is_packaged_kcl(step: Json) -> bool:
    """Say whether a step runs a module that may be published from this repository."""
    source = dig(step, "input", "spec", "source")
    is_one_word = isinstance(source, str) and len(source.split()) == 1
    return is_one_word and dig(step, "input", "kind") in ("KCLInput", "KCLRun")


def _files_at(top: Source, path: str) -> Iterator[str]:
    found = top.tree.resolve(top.path, path) if path != "." else None
    if found and top.tree.is_folder(found):
        yield from (file for file in top.tree.walk(found) if not is_prose(file))
    elif found and top.tree.is_file(found):
        yield found


INFO: Final = FollowerInfo(
    "Crossplane",
    frozenset({(_GROUP, "Composition")}),
    lambda text: f"{_GROUP}/" in text and "functionRef" in text,
    FunctionSources,
)
