"""Keeps one bare mirror of a repository on this machine, and reads commits from it."""

import base64
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final, Self
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import F

from dashboard.core.fields import storable
from dashboard.repositories.errors import OversizedError, RepositoryError
from dashboard.repositories.forges import forge_of
from dashboard.repositories.models import Repository
from diffs.load.git.tree import run_git
from diffs.load.trees import Source
from diffs.model.errors import LimitError, TopoplanError
from diffs.model.limits import MEGABYTE
from diffs.remote.content import LINK, Content, RemoteTree, SourceError, require_few_files
from diffs.remote.git_fetch import NETWORK_SETTINGS
from diffs.remote.git_objects import COMMIT
from diffs.remote.programs import ProgramError, folder_size, run_download

_LINK_MODE: Final = "120000"
_CACHED_BYTES: Final = 200 * MEGABYTE
_AUTHORS: Final = "--format=%an%n%ae%n%(trailers:key=Co-authored-by,valueonly,unfold)"
_NO_REPLY = re.compile(r"(?:\d+[+-])?([^@]+)@(?:users\.)?noreply\..*")
_DENIED = re.compile("could not read Username|Authentication failed|error: 40[13]")


@dataclass(frozen=True)
class Snapshot:
    """Lists the files of one commit. Their content is read when a build asks for it."""

    content: Content
    # The commit of each submodule, by its path. Submodules are not fetched.
    submodules: dict[str, str]

    def open(self) -> Source:
        """Return a tree of its own for one build, since a tree records what was read."""
        return Source(RemoteTree(self.content, ".", settings.LIMITS), "/")

    def changed_since(self, old: "Snapshot") -> set[str]:
        return {name for name, _ in self.content.listing.items() ^ old.content.listing.items()}

    def with_edit(self, old: "Snapshot", new: "Snapshot") -> "Snapshot":
        """Put in the whole files that differ from `old` to `new`. Submodules stay as they are."""
        edited = new.changed_since(old)
        listing = {n: blob for n, blob in self.content.listing.items() if n not in edited}
        listing |= {n: blob for n, blob in new.content.listing.items() if n in edited}

        def read(name: str) -> Mapping[str, bytes]:
            return (new if name in edited else self).content.read(name)

        return replace(self, content=replace(self.content, listing=listing, read=read))


class Mirror:
    """Use it in a `with` block, which ends the git process that reads files."""

    def __init__(self, repository: Repository) -> None:
        self._repository, self._folder = repository, _folder_of(repository)
        self._reader: subprocess.Popen[bytes] | None = None
        self._blobs: dict[str, bytes] = {}
        self._cached_bytes = 0
        self._reading = threading.Lock()  # Charts are rendered in threads.

    def __enter__(self) -> Self:
        self._folder.parent.mkdir(mode=0o700, exist_ok=True)
        self._folder.mkdir(exist_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        if self._reader:
            with self._reader:
                self._reader.kill()

    def fetch(self, pull_numbers: Iterable[int] = ()) -> None:
        """Fetch every branch and tag, and the heads of these pull requests, in one request."""
        repository, forge = self._repository, forge_of(self._repository)
        # As a pattern, a ref that the forge has not made yet does not fail the whole fetch.
        pulls = (f"{forge.pull_ref.format(number)}*" for number in pull_numbers)
        specs = [f"+{ref}:{ref}" for ref in ("refs/heads/*", "refs/tags/*", *pulls)]
        login = base64.b64encode(f"{forge.git_user}:{forge.token}".encode()).decode()
        megabytes, seconds = settings.MAX_REPOSITORY_MB, settings.JOB_SECONDS * 2 // 3
        limits = replace(settings.LIMITS, max_fetch_mb=megabytes, max_fetch_seconds=seconds)
        options = ("--quiet", "--prune", "--no-tags", "--no-write-fetch-head")
        command = ["git", "--git-dir=.", "fetch", *options, "--", f"{repository.url}.git", *specs]
        remove_unused_mirrors()
        with (self._folder / "fetching").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for pattern in ("*.lock", "tmp_pack_*"):  # A fetch that was killed left these.
                for leftover in self._folder.rglob(pattern):
                    leftover.unlink(missing_ok=True)
            self._git("init", "--bare", "--template=")
            Repository.objects.filter(pk=repository.pk).update(fetches=F("fetches") + 1)
            try:
                run_download(command, self._folder, _environment(login), limits)
            except SourceError as error:
                cause = str(error).replace(forge.token, "…").replace(login, "…")
                raise self._fetch_failure(cause, isinstance(error, ProgramError)) from None

    def _fetch_failure(self, cause: str, is_gits_own: bool) -> RepositoryError:
        host, megabytes = urlsplit(self._repository.url).netloc, settings.MAX_REPOSITORY_MB
        if not is_gits_own and folder_size(self._folder) > megabytes * MEGABYTE * 0.99:
            shutil.rmtree(self._folder, ignore_errors=True)
            return OversizedError(
                f"The repository is larger than {megabytes:,} MB; "
                "raise TOPOPLAN_MAX_REPOSITORY_MB to plan it."
            )
        if not is_gits_own and "cannot run" not in cause:
            return OversizedError(
                "The repository could not be fetched in time; raise TOPOPLAN_JOB_SECONDS."
            )
        if _DENIED.search(cause):
            return RepositoryError(f"{host} lets the token fetch no code; check its permissions.")
        return RepositoryError(f"The repository cannot be fetched from {host}: {storable(cause)}.")

    def branch(self, name: str) -> str | None:
        return self._ref(f"refs/heads/{name}")

    def find(self, name: str) -> str | None:
        """Return the commit of a branch, a tag or a commit id, in that order."""
        found = self.branch(name) or self._ref(f"refs/tags/{name}") or name.lower()
        return self._verified(f"{found}^{{commit}}") if COMMIT.fullmatch(found) else None

    def _ref(self, name: str) -> str | None:
        """Look up exactly this name. `rev-parse` would take `main~1` for an expression."""
        return self._git("show-ref", "--verify", "--hash", name, check=False).strip() or None

    def has(self, commit: str) -> bool:
        return self._verified(f"{commit}^{{commit}}") is not None

    def parent(self, commit: str) -> str | None:
        return self._verified(f"{commit}^1")

    def merge_base(self, one: str, other: str) -> str | None:
        return self._git("merge-base", one, other, check=False).strip() or None

    def was_rewritten(self, old: str, new: str) -> bool:
        """Tell whether a branch that moved from `old` to `new` was force-pushed."""
        return old not in ("", new) and self.has(old) and self.merge_base(old, new) != old

    def authors(self, base: str | None, head: str) -> set[str]:
        """Return the names and addresses of those who wrote the commits, and logins in those."""
        commits = [f"{base}..{head}"] if base else [head]
        lines = self._git("log", "--no-show-signature", _AUTHORS, *commits).splitlines()
        names = {part.strip().lower() for line in lines for part in re.split("[<>]", line)}
        return names | {found[1] for found in map(_NO_REPLY.fullmatch, names) if found}

    def snapshot(self, commit: str) -> Snapshot:
        rows = self._git("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")[:-1]
        try:
            require_few_files(len(rows), settings.LIMITS)
        except SourceError as error:
            raise LimitError(f"The commit cannot be planned: {error}.") from None
        listing, submodules = {}, {}
        for row in rows:
            facts, _, name = row.partition("\t")
            mode, kind, object_id = facts.split()
            if kind != "blob":
                submodules[name] = object_id
            elif mode == _LINK_MODE:
                listing[name] = LINK + self._blob(object_id, name).decode(errors="replace")
            else:
                listing[name] = object_id

        def read(name: str) -> dict[str, bytes]:
            return {name: self._blob(listing[name], name)}

        content = Content(version=commit, digest=commit, listing=listing, read=read)
        return Snapshot(content, submodules)

    def _blob(self, object_id: str, name: str) -> bytes:
        """Read a file through one process and one cache, as pull requests share most files."""
        if (data := self._blobs.get(object_id)) is None:
            with self._reading:
                data = self._read(object_id, name)
            if self._cached_bytes < _CACHED_BYTES:
                self._blobs[object_id] = data
                self._cached_bytes += len(data)
        return data

    def _read(self, object_id: str, name: str) -> bytes:
        if self._reader is None:
            command, pipe = ["git", "--git-dir=.", "cat-file", "--batch"], subprocess.PIPE
            self._reader = subprocess.Popen(command, cwd=self._folder, stdin=pipe, stdout=pipe)
        asked, answers = self._reader.stdin, self._reader.stdout
        assert asked
        assert answers
        os.write(asked.fileno(), f"{object_id}\n".encode())
        header = answers.readline().split()
        if len(header) != 3:
            raise self._damaged()
        size, megabytes = int(header[2]), settings.LIMITS.max_upload_mb
        if size > megabytes * MEGABYTE:
            self.__exit__()  # Its output still holds the file.
            self._reader = None
            cause = f"the file is larger than {megabytes} MB (TOPOPLAN_MAX_UPLOAD_MB)"
            raise LimitError(cause, name)
        if len(data := answers.read(size + 1)) <= size:
            raise self._damaged()
        return data[:-1]

    def _verified(self, revision: str) -> str | None:
        return self._git("rev-parse", "--verify", revision, check=False).strip() or None

    def _git(self, *arguments: str, check: bool = True) -> str:
        try:
            output = run_git(self._folder, "--git-dir=.", *arguments, check=check)
        except TopoplanError as error:
            if shutil.which("git") is None:
                raise RepositoryError("git is not installed on the worker; install it.") from None
            raise self._damaged(str(error)) from None
        return output.decode(errors="replace")

    def _damaged(self, cause: str = "a file is missing") -> RepositoryError:
        shutil.rmtree(self._folder, ignore_errors=True)
        cause = " ".join(cause.split())[:200]
        return RepositoryError(f"The worker's mirror is unusable ({cause}); it is fetched anew.")


def remove_unused_mirrors() -> None:
    """Delete this machine's mirrors of repositories that were disconnected or moved."""
    found = set(Path(settings.DATA_DIR, "mirrors").glob("*"))
    for folder in found - set(map(_folder_of, Repository.objects.all())):
        shutil.rmtree(folder, ignore_errors=True)


def _folder_of(repository: Repository) -> Path:
    address = hashlib.sha256(repository.url.encode()).hexdigest()[:12]
    return Path(settings.DATA_DIR, "mirrors", f"{repository.pk}-{address}.git")


def _environment(login: str) -> dict[str, str]:
    """Pass the token in the environment, which unlike arguments other users cannot read."""
    config = {
        "http.extraHeader": f"Authorization: Basic {login}",
        "http.followRedirects": "false",
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": "120",
        "fetch.unpackLimit": "1",
        "gc.autoDetach": "false",
        "maintenance.autoDetach": "false",
    }
    environment = {k: v for k, v in os.environ.items() if NETWORK_SETTINGS.fullmatch(k)}
    for number, (key, value) in enumerate(config.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return environment | {
        "GIT_CONFIG_COUNT": str(len(config)),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ALLOW_PROTOCOL": "https:http",
        "GIT_TERMINAL_PROMPT": "0",
        "HOME": os.devnull,
        "LC_ALL": "C",
    }
