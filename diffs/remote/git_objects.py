"""Read a commit from a repository on this machine, without checking the commit out."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Final, NamedTuple

from diffs.load.git.tree import run_git
from diffs.load.references import Reference
from diffs.model.errors import TopoplanError
from diffs.model.limits import MEGABYTE, Limits
from diffs.remote.content import LINK, Content, SourceError, require_few_files
from diffs.remote.versions import choose

COMMIT: Final = re.compile(r"[0-9a-f]{7,64}")
FULL_COMMIT: Final = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_LINK_MODE: Final = "120000"
_SMALL: Final = 64 * 1024


class Ref(NamedTuple):
    name: str  # In full, such as `refs/tags/v1`. A commit's name is the commit.
    is_floating: bool

    @property
    def version(self) -> str:
        return re.sub(r"^refs/(heads|tags)/", "", self.name)


def find_ref(reference: Reference, refs: Mapping[str, str]) -> Ref | None:
    asked = reference.version
    for name in (asked, f"refs/tags/{asked}", f"refs/heads/{asked}"):
        if name in refs:
            return Ref(name, not name.startswith("refs/tags/"))
    if COMMIT.fullmatch(asked):
        return Ref(asked, False)
    tags = (name.removeprefix("refs/tags/") for name in refs if name.startswith("refs/tags/"))
    tag = choose(reference, tags)
    return Ref(f"refs/tags/{tag}", True) if tag else None


def parse_refs(output: bytes) -> dict[str, str]:
    """Read what `ls-remote` or `show-ref -d` prints. An annotated tag's commit follows the tag."""
    rows = (row.split() for row in os.fsdecode(output).splitlines())
    return {row[1].removesuffix("^{}"): row[0] for row in rows if len(row) == 2}


def from_history(folder: Path, reference: Reference, limits: Limits) -> Content | None:
    """Find a revision in a checkout. What the remote has of a branch beats the local branch."""
    try:
        refs = parse_refs(run_git(folder, *_at(folder), "show-ref", "-d", check=False))
    except TopoplanError:  # Git is not installed.
        return None
    origin = "refs/remotes/origin/"
    refs |= {n.replace(origin, "refs/heads/"): c for n, c in refs.items() if n.startswith(origin)}
    ref = find_ref(reference, refs)
    commit = ref and commit_of(folder, refs.get(ref.name, ref.name))
    if not (ref and commit):
        return None
    return replace(from_commit(folder, ref, commit, limits), origin="checkout")


def commit_of(folder: Path, object_id: str) -> str:
    asked = ("rev-parse", "--verify", "--end-of-options", f"{object_id}^{{commit}}")
    return run_git(folder, *_at(folder), *asked, check=False).decode().strip()


def from_commit(folder: Path, ref: Ref, commit: str, limits: Limits) -> Content:
    rows = _git(folder, "ls-tree", "-r", "-l", "-z", "--full-tree", commit).split(b"\0")[:-1]
    require_few_files(len(rows), limits)
    listing, sizes = {}, {}
    links: list[str] = []
    small_files: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        facts, _, name = row.decode(errors="replace").partition("\t")
        mode, kind, object_id, size = facts.split()
        if kind != "blob" or not size.isdecimal():
            continue
        listing[name], sizes[name] = object_id, int(size)
        if sizes[name] <= _SMALL:
            (links if mode == _LINK_MODE else small_files[posixpath.dirname(name)]).append(name)

    def blobs(names: list[str]) -> dict[str, bytes]:
        asked = "".join(f"{listing[name]}\n" for name in names).encode()
        output, found, start = _git(folder, "cat-file", "--batch=", stdin=asked), {}, 1
        for name in names:
            found[name] = output[start : start + sizes[name]]
            start += sizes[name] + 2
        return found

    def read(name: str) -> dict[str, bytes]:
        if sizes[name] > limits.max_upload_mb * MEGABYTE:
            raise SourceError(f"it is over {limits.max_upload_mb} MB (TOPOPLAN_MAX_UPLOAD_MB)")
        # Starting git costs more than reading the file's neighbours too.
        return blobs([name, *small_files[posixpath.dirname(name)][:1000]])

    targets = blobs(links) if links else {}
    listing |= {name: LINK + data.decode(errors="replace") for name, data in targets.items()}
    return Content(
        version=ref.version, digest=commit, listing=listing, read=read, is_floating=ref.is_floating
    )


def _at(folder: Path) -> tuple[str]:
    """Name the repository, since in a Git hook the environment names another."""
    return ("--git-dir=.git" if (folder / ".git").exists() else "--git-dir=.",)


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    try:
        return run_git(folder, *_at(folder), *arguments, stdin=stdin)
    except TopoplanError as error:
        raise SourceError(f"git cannot read it: {error}") from None
