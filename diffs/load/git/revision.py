"""Open a Git revision as the base of a plan."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from diffs.load.archives.recognition import is_archive
from diffs.load.git.tree import GitTree, run_git
from diffs.load.sources import STDIN, open_upload
from diffs.load.trees import MemoryTree, Source
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import TopoplanError
from diffs.model.limits import DEFAULT_LIMITS, Limits


@dataclass
class Revision:
    """`ref` is anything that Git takes for a revision, or `REF...` for a merge base with HEAD."""

    ref: str
    limits: Limits = DEFAULT_LIMITS
    warnings: list[Diagnostic] = field(default_factory=list)
    _trees: dict[Path, GitTree] = field(default_factory=dict)

    def open(self, path: str) -> Source:
        """Give what `path` held then. A path that did not exist is an empty folder."""
        if path == STDIN:
            raise TopoplanError("standard input has no earlier revision; name files in Git")
        real = Path(path).resolve()
        top = checkout_top(real if real.is_dir() else real.parent)
        if top not in self._trees:
            self._trees[top] = GitTree(top, self._resolve(top), self.limits)
        tree = self._trees[top]
        inside = tree.resolve("/", _as_written(path, top))
        if inside is None:
            return Source(MemoryTree({}), "/")
        tree.expect_reads(inside)
        if tree.is_file(inside) and is_archive(tree.peek(inside)):
            return open_upload([(real.name, tree.peek(inside))], self.limits)[0]
        return Source(tree, inside)

    def _resolve(self, top: Path) -> str:
        ref, dots, other = self.ref.partition("...")
        if ".." in ref.partition(":")[0]:
            raise TopoplanError(f"{ref!r} is a range; name its start, or REF... for the merge base")
        tree = _verify(top, ref or "HEAD", "tree")
        if dots:
            commits = [_verify(top, name or "HEAD", "commit") for name in (ref, other)]
            if run_git(top, "rev-list", "-1", commits[1], "^HEAD", check=False):
                raise TopoplanError(
                    f"the plan is of the files here, which lack the commits of {other}; "
                    f"check out {other} first"
                )
            if base := run_git(top, "merge-base", *commits, check=False).decode().strip():
                return base
            raise TopoplanError(
                f"{ref!r} and {other or 'HEAD'} have no merge base here. In a shallow clone, "
                "fetch the history first (git fetch --unshallow, or fetch-depth: 0)"
            )
        ahead = ("rev-list", "-1", "--end-of-options", f"{ref}^{{commit}}", "^HEAD")
        if run_git(top, *ahead, check=False):
            message = (
                f"{ref} is not an ancestor of HEAD, so what {ref} gained since this branch left it "
                f"is planned as undone or deleted. To plan only this branch's edits, use {ref}... "
                "(with three dots)."
            )
            self.warnings.append(Diagnostic("warning", "base-not-ancestor", message))
        return tree


def checkout_top(folder: Path) -> Path:
    return Path(os.fsdecode(run_git(folder, "rev-parse", "--show-toplevel")).rstrip("\n"))


def remote_urls(folder: str) -> list[str]:
    """List the remotes of the checkout that holds a folder."""
    found = run_git(Path(folder), "config", "-z", "--get-regexp", r"^remote\..*\.url$", check=False)
    return [row.partition("\n")[2] for row in os.fsdecode(found).split("\0") if row]


def _verify(top: Path, ref: str, kind: str) -> str:
    asked = ("rev-parse", "--verify", "--end-of-options")
    # In two steps, since a suffix would become part of the path in `HEAD:deploy`.
    if found := run_git(top, *asked, ref, check=False).decode().strip():
        found = run_git(top, *asked, f"{found}^{{{kind}}}", check=False).decode().strip()
    if not found:
        is_shallow = run_git(top, "rev-parse", "--is-shallow-repository").startswith(b"true")
        how = " (this clone is shallow: git fetch --unshallow, or fetch-depth: 0)" * is_shallow
        raise TopoplanError(f"Git has no revision {ref!r}; fetch it first{how}")
    return found


def _as_written(path: str, top: Path) -> str:
    """Give the path from the top of the repository. Its links may have led elsewhere before."""
    given = Path(path).absolute()
    entrance = given
    for parent in given.parents:
        if not parent.resolve().is_relative_to(top):
            break
        entrance = parent
    return (entrance.resolve().relative_to(top) / given.relative_to(entrance)).as_posix()
