"""Carry out an ArtifactGenerator's copy rules, which work much like `cp -r`."""

import posixpath
import re
from collections.abc import Iterator
from typing import Final

from diffs.gitops.flux.globs import is_glob, matches, matches_path
from diffs.gitops.flux.trees import ArtifactTree, Copy, inside
from diffs.load.excerpt import Excerpt
from diffs.load.sources import open_upload
from diffs.load.trees import Source
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import Limits

CAPTURE: Final = re.compile(r"\{(\w+)\}")
ARCHIVES: Final = (".tgz", ".tar.gz")


def split_alias(text: str) -> tuple[str, str]:
    """Cut `@alias/path` in two."""
    alias, _, path = text.removeprefix("@").partition("/")
    return alias, path


def filled(text: str, captures: dict[str, str]) -> str:
    return CAPTURE.sub(lambda found: captures.get(found[1], found[0]), text)


def find_captures(tree: ArtifactTree, pattern: str) -> list[dict[str, str]]:
    """Match a `pathPattern` such as `apps/{app}` against a source's folders."""
    found: list[tuple[str, dict[str, str]]] = [(tree.top, {})]
    for step in filter(None, pattern.split("/")):
        pieces = CAPTURE.split(step)
        if len(pieces) > 7:
            raise LimitError("a folder name in pathPattern has more than three captures")
        regex = re.compile("(.+)".join(map(re.escape, pieces[::2])))
        found = [
            (path, captures | dict(zip(pieces[1::2], match.groups(), strict=True)))
            for folder, captures in found
            for name in tree.children(folder)
            if (match := regex.fullmatch(name))
            and tree.is_folder(path := posixpath.join(folder, name))
        ]
    return [captures for _, captures in found]


class Staging:
    """The files of an artifact, as its rules are carried out in order."""

    def __init__(self, limits: Limits) -> None:
        self.copies: dict[str, list[Copy]] = {}
        self._limits = limits
        self._count = 0

    def add_folder(self, tree: ArtifactTree, folder: str, to: str) -> None:
        start = inside(tree.top, folder)
        for path in tree.walk(start):
            self._put(f"{to}/{path[len(start) :]}", Copy(Source(tree, path), (tree, path)))

    def add(self, tree: ArtifactTree, rule: Excerpt, captures: dict[str, str]) -> None:
        source, to = (split_alias(filled(rule[k].value or "", captures))[1] for k in ("from", "to"))
        pattern = inside("/", source)[1:]
        strategy = rule["strategy"].value
        selected = list(_select(tree, pattern, strategy == "Extract"))
        if not selected:
            raise rule["from"].error(f"the source has no file that matches {source or '.'}")
        excluded = [filled(item.value, captures) for item in rule["exclude"]]
        for match, below in selected:
            name = posixpath.join(match, below).rstrip("/")
            path = inside(tree.top, name)
            if excluded and _is_excluded(match, name, pattern, excluded):
                continue
            if strategy == "Extract":
                self._extract(tree, path, to)
                continue
            target = posixpath.join(self._destination(pattern, match, bool(below), to), below)
            # Files inside a copied folder are overwritten, whatever the strategy.
            self._put(
                target, Copy(Source(tree, path), (tree, path)), strategy == "Merge" and not below
            )

    def _destination(self, pattern: str, match: str, is_folder: bool, to: str) -> str:
        if is_glob(pattern):
            stem = pattern.removesuffix("**") if pattern.endswith("/**") else ""
            return posixpath.join(to, match.removeprefix(stem))
        prefix = f"{inside('/', to)}/"
        is_into = is_folder or to.endswith("/") or prefix == "//"
        is_into = is_into or any(path.startswith(prefix) for path in self.copies)
        return posixpath.join(to, posixpath.basename(match)) if is_into else to

    def _extract(self, tree: ArtifactTree, path: str, to: str) -> None:
        if path.endswith(ARCHIVES):
            try:
                unpacked = open_upload([(posixpath.basename(path), tree.peek(path))], self._limits)
            except InputError as error:
                raise type(error)(error.cause, tree.display(path)) from None
            for file in (Source(one.tree, p) for one in unpacked for p in one.tree.walk("/")):
                self._put(f"{to}/{file.path}", Copy(file, (tree, path)))

    def _put(self, target: str, copy: Copy, merges: bool = False) -> None:
        self._count += 1
        if self._count > (most := self._limits.max_files):
            raise LimitError(f"an artifact has more than {most:,} files (TOPOPLAN_MAX_FILES)")
        path = inside("/", target)
        self.copies[path] = [*self.copies.get(path, ()), copy] if merges else [copy]


def stem_of(pattern: str) -> str:
    """Give the folders of a pattern that come before its first wildcard."""
    steps = pattern.split("/")
    return "/".join(steps[: next((n for n, s in enumerate(steps) if is_glob(s)), len(steps))])


def _select(tree: ArtifactTree, pattern: str, is_recursive: bool) -> Iterator[tuple[str, str]]:
    """Yield for each file the path that the pattern matches, and the file's path below that."""
    start, steps = inside(tree.top, stem_of(pattern)), pattern.split("/") if pattern else []
    for path in [start] if tree.is_file(start) else tree.walk(start):
        names = path[len(tree.top) :].lstrip("/").split("/")
        if is_recursive:
            if matches_path(pattern, "/".join(names)):
                yield "/".join(names), ""
        elif len(names) >= len(steps) and all(map(matches, steps, names)):
            yield "/".join(names[: len(steps)]), "/".join(names[len(steps) :])


def _is_excluded(match: str, name: str, pattern: str, excluded: list[str]) -> bool:
    """Try the file and each copied folder above it, from the source's top and from the stem."""
    names, stem = name.split("/"), f"{stem_of(pattern)}/"
    first = match.count("/") + 1 + bool(match and name != match and not is_glob(pattern))
    for path in ("/".join(names[:end]) for end in range(first, len(names) + 1)):
        forms = (path, path.removeprefix(stem), posixpath.basename(path))
        for rule in excluded:
            if any(matches_path(rule, form) for form in forms[: 2 if "/" in rule else 3]):
                return True
    return False
