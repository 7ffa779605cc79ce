"""Sources into a Submission, building Kustomize trees on the way."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import Final

from diffs.inputs.files import Reader
from diffs.inputs.submission import Submission
from diffs.load.documents import Parser
from diffs.load.trees import KUSTOMIZATION_FILES, Source
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import DEFAULT_LIMITS, Limits

_MOST_ROOTS_NAMED: Final = 20


class RootChoiceError(InputError):
    """The input does not say which overlay to build. `roots` are the values that `root` takes."""

    def __init__(self, cause: str, roots: Sequence[str]) -> None:
        super().__init__(f"{cause}; choose a root from: {', '.join(roots[:_MOST_ROOTS_NAMED])}")
        self.roots = list(roots)


class Builder:
    """Builds the sides of one plan. A document that both sides have is parsed only once."""

    def __init__(self, limits: Limits = DEFAULT_LIMITS) -> None:
        self._limits = limits
        self._parser = Parser(limits, share=True)

    def build(self, sources: Iterable[Source], root: str | None = None) -> Submission:
        """`root` names a folder, relative to a source that is one, to build in its place."""
        submission = Submission()
        reader = Reader(self._parser, submission)
        for source in sources:
            if source.tree.is_folder(source.path):
                self._folder(_descend(source, root) if root else source, reader, submission)
                if root:
                    self.add_plans(source, submission)
            elif posixpath.basename(source.path) in KUSTOMIZATION_FILES:
                self._kustomize(source, posixpath.dirname(source.path), submission)
            else:
                reader.named_file(source)
        return submission

    def add_plans(self, source: Source, into: Submission) -> None:
        """The Terraform plans of a folder, of which only some parts were built.

        A plan in the folder of an overlay that was not chosen belongs to that overlay.
        """
        Reader(self._parser, into).overlooked_plans(source, not_beside=KUSTOMIZATION_FILES)

    def _folder(self, source: Source, reader: Reader, into: Submission) -> None:
        tree = source.tree
        if any(tree.is_file(posixpath.join(source.path, name)) for name in KUSTOMIZATION_FILES):
            used = self._kustomize(source, source.path, into)
            reader.terraform_plans(source, sorted(source.picked - used))
            reader.overlooked_plans(source)
            return
        paths = list(tree.walk(source.path))
        trees = _kustomize_folders(paths)
        if trees:
            roots = _roots(source)
            if len(roots) != 1:
                choices = roots or [posixpath.relpath(folder, source.path) for folder in trees]
                raise RootChoiceError("there are several kustomizations", choices)
            used = self._kustomize(source, posixpath.join(source.path, roots[0]), into)
            inside = tuple(f"{folder}/" for folder in trees)
            paths = [p for p in paths if not p.startswith(inside) and p not in used]
        reader.folder(source, paths)
        if trees:
            reader.overlooked_plans(source)

    def _kustomize(self, source: Source, folder: str, into: Submission) -> set[str]:
        """Build a folder, and return the files that have been read."""
        from diffs.kustomize.build import build as build_kustomization

        built = build_kustomization(source.tree, posixpath.normpath(folder), self._limits)
        into.resources += built.resources
        into.diagnostics += built.diagnostics
        if len(into.resources) > self._limits.max_objects:
            cause = f"more than {self._limits.max_objects:,} objects (TOPOPLAN_MAX_OBJECTS)"
            raise LimitError(cause, source.tree.display(folder))
        return set(source.tree.files_read)


def build(
    sources: Iterable[Source], root: str | None = None, limits: Limits = DEFAULT_LIMITS
) -> Submission:
    return Builder(limits).build(sources, root)


def _kustomize_folders(paths: Iterable[str]) -> list[str]:
    return [posixpath.dirname(p) for p in paths if posixpath.basename(p) in KUSTOMIZATION_FILES]


def _roots(source: Source) -> list[str]:
    from diffs.kustomize.roots import find_roots

    return [posixpath.relpath(root, source.path) for root in find_roots(source.tree, source.path)]


def _descend(source: Source, root: str) -> Source:
    """Archives of two revisions often differ in their one top folder, so look inside that too."""
    tree, root = source.tree, root.replace("\\", "/").strip("/")
    if (found := tree.resolve(source.path, root)) and tree.is_folder(found):
        return Source(tree, found, source.picked if found == source.path else frozenset())
    paths = list(tree.walk(source.path))
    tops = {posixpath.relpath(path, source.path).partition("/")[0] for path in paths}
    if len(tops := tops - {"__MACOSX"}) == 1:
        top = tops.pop()
        for inner in filter(None, (root, root.partition("/")[2])):
            if (found := tree.resolve(source.path, f"{top}/{inner}")) and tree.is_folder(found):
                return Source(tree, found)
    if not _kustomize_folders(paths):
        raise InputError(f"there is no folder {root!r} to build", tree.display(source.path))
    raise RootChoiceError(f"there is no folder {root!r}", _roots(source))
