"""Decide which files a source leaves out, by `.sourceignore` files and `spec.ignore`.

The rules look like Git's, but the last match wins even inside an ignored folder.
"""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Final

from diffs.gitops.flux.globs import matches
from diffs.load.text import peek_text
from diffs.load.trees import Source

_FILE: Final = ".sourceignore"


@dataclass(frozen=True)
class Rule:
    steps: tuple[str, ...]
    # How many folders lie between the source's top and the rule's file.
    depth: int
    keeps: bool
    wants_folder: bool

    def covers(self, names: Sequence[str], is_folder: bool) -> bool:
        rest = self._rest(names[self.depth :])
        return rest is not None and (bool(rest) or is_folder or not self.wants_folder)

    def _rest(self, names: Sequence[str]) -> Sequence[str] | None:
        """Give the names below the file or folder that the rule matches."""
        may_skip, has_matched = len(self.steps) == 1, False
        for step in self.steps:
            if not step or (step == "**" and self.steps[1:]):
                may_skip = bool(step)
                continue
            if "**" in step and self.steps[1:]:
                return None
            tried = names if may_skip else names[:1]
            end = next((n for n, name in enumerate(tried, 1) if matches(step, name)), 0)
            if not end:
                return None
            names, may_skip, has_matched = names[end:], False, True
        return names if has_matched else None


def parse_rules(text: str, depth: int = 0) -> Iterator[Rule]:
    for line in text.replace("\r\n", "\n").split("\n"):
        if line.strip() and not line.startswith("#"):
            rule = line.removeprefix("!")
            rule = rule if rule.endswith("\\ ") else rule.rstrip(" ")
            steps = tuple(rule.removesuffix("/").split("/"))
            yield Rule(steps, depth, line.startswith("!"), rule.endswith("/"))


_ALWAYS: Final = frozenset({".git", ".gitignore", ".gitmodules", ".gitattributes"})
# These count only while the source has no rule of its own.
_DEFAULT_ENDINGS: Final = (".jpg", ".jpeg", ".gif", ".png", ".wmv", ".flv", ".tar.gz", ".zip")
_DEFAULT_NAMES: Final = frozenset(
    {".github", ".circleci", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"}
    | {"cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml"}
    | {".goreleaser.yml", ".sops.yaml", ".flux.yaml"}
)


class IgnoreRules:
    """Paths are those of the tree. A folder's `.sourceignore` is read when a path needs it."""

    def __init__(self, top: Source, more: str) -> None:
        self._tree, self._top = top.tree, top.path
        self._start = len(top.path.rstrip("/")) + 1
        self._last = tuple(parse_rules(more))
        self._files_above = cache(self._find_files_above)
        self._rules_in = cache(self._read)

    def ignores(self, path: str, is_folder: bool) -> bool:
        names = path[self._start :].split("/")
        files = self._files_above(posixpath.dirname(path))
        rules = [*(rule for file in files for rule in self._rules_in(file)), *self._last]
        for rule in reversed(rules):
            if rule.covers(names, is_folder):
                return not rule.keeps
        if not _ALWAYS.isdisjoint(names):
            return True
        if rules or not self._is_dropped_by_default(path):
            return False
        return not any(map(self._rules_in, self._every_file))

    def deciding_files(self, paths: Iterable[str]) -> set[str]:
        """List the `.sourceignore` files that have a say about any of the paths."""
        found: set[str] = set()
        for path in paths:
            found.update(self._files_above(posixpath.dirname(path)))
            found.update(self._every_file if self._is_dropped_by_default(path) else ())
        return found

    def _is_dropped_by_default(self, path: str) -> bool:
        names = path[self._start :].split("/")
        return path.endswith(_DEFAULT_ENDINGS) or not _DEFAULT_NAMES.isdisjoint(names)

    @cached_property
    def _every_file(self) -> list[str]:
        return [path for path in self._tree.walk(self._top) if path.endswith(f"/{_FILE}")]

    def _find_files_above(self, folder: str) -> tuple[str, ...]:
        above = self._files_above(posixpath.dirname(folder)) if folder[self._start :] else ()
        file = posixpath.join(folder, _FILE)
        return (*above, file) if self._tree.is_file(file) else above

    def _read(self, file: str) -> tuple[Rule, ...]:
        return tuple(parse_rules(peek_text(self._tree.read(file)), file[self._start :].count("/")))
