"""Download one commit of a Git repository, with the real git."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from diffs.load.references import Reference
from diffs.model.limits import Limits
from diffs.remote.addresses import parse_address
from diffs.remote.cache import Cache
from diffs.remote.content import Content, SourceError
from diffs.remote.git_objects import COMMIT, FULL_COMMIT, Ref, commit_of, find_ref, parse_refs
from diffs.remote.programs import ProgramError, run_download
from diffs.remote.web import Web

_USER_PROTOCOLS: Final = ("https", "http", "ssh", "git")
# In a Git hook these point at the user's own repository, which a fetch must not touch.
_OF_A_CHECKOUT: Final = re.compile(
    "GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|SHALLOW_FILE|.*OBJECT_DIRECTOR.*)"
)
NETWORK_SETTINGS: Final = re.compile(
    "PATH|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|GIT_SSL_CA(INFO|PATH)", re.IGNORECASE
)
_REFS: Final = "/info/refs?service=git-upload-pack"


def fetch_as_user(reference: Reference, cache: Cache, limits: Limits) -> Content:
    parse_address(reference.url, *_USER_PROTOCOLS)
    environment = {k: v for k, v in os.environ.items() if not _OF_A_CHECKOUT.fullmatch(k)}
    environment["GIT_ALLOW_PROTOCOL"] = ":".join(_USER_PROTOCOLS)
    return _fetch(reference, reference.url, environment, cache, limits)


def fetch_as_server(reference: Reference, web: Web, cache: Cache, limits: Limits) -> Content:
    """Follow the redirects first and let git follow none, as git cannot check their hosts."""
    address = parse_address(reference.url, "https", "http")
    final = web.get(address._replace(path=address.path.rstrip("/") + _REFS)).require_ok().address
    if not final.path.endswith(_REFS):
        raise SourceError(f"{address.host} redirects to something that is no Git repository")
    login = f"{address.login}@" if address.login and final.host == address.host else ""
    url = f"{final.scheme}://{login}{final.host}{final.path.removesuffix(_REFS)}"
    environment = {k: v for k, v in os.environ.items() if NETWORK_SETTINGS.fullmatch(k)}
    environment |= {
        "HOME": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ALLOW_PROTOCOL": final.scheme,
        "GIT_CONFIG_PARAMETERS": "'http.followRedirects=false'",
    }
    return _fetch(reference, url, environment, cache, limits)


def _fetch(
    reference: Reference, url: str, environment: Mapping[str, str], cache: Cache, limits: Limits
) -> Content:
    with cache.scratch() as scratch:
        folder = scratch / "repository"
        folder.mkdir()

        def git(*arguments: str) -> bytes:
            command = ["git", "--git-dir=.", "-c", "gc.auto=0", "-c", "maintenance.auto=0"]
            settings = {**environment, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
            return run_download([*command, *arguments], folder, settings, limits)

        git("init", "--bare", "--template=")
        is_commit = FULL_COMMIT.fullmatch(reference.version)
        refs = {} if is_commit else parse_refs(git("ls-remote", "--", url))
        if (ref := find_ref(reference, refs)) is None:
            raise SourceError("the repository has no such branch or tag")
        commit = refs.get(ref.name, ref.name)
        if not cache.has_commit(reference, commit):
            fetch = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head")
            try:
                git(*fetch, "--depth=1", "--", url, f"{_fetchable(ref, commit)}:refs/fetched")
            except ProgramError:
                if ref.name in refs:
                    raise
                # A server takes no short commit id, and need not take a full one.
                git(*fetch, "--", url, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
            commit = _fetched_commit(folder, "refs/fetched" if ref.name in refs else commit)
        return cache.add_commit(reference, ref, commit, folder)


def _fetchable(ref: Ref, commit: str) -> str:
    """Refuse a name that git would read as more than a name. The server chose it, after all."""
    if not (COMMIT.fullmatch(commit) and re.fullmatch(r"HEAD|[0-9a-f]+|refs/[^:*^]+", ref.name)):
        raise SourceError("the repository lists a reference that is not valid")
    return ref.name


def _fetched_commit(folder: Path, name: str) -> str:
    if commit := commit_of(folder, name):
        return commit
    raise SourceError("the repository has no such commit")
