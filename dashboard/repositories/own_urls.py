"""Finds the URLs by which a repository's Flux and Argo CD objects name that repository."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from diffs.load.documents import Parser
from diffs.load.git.urls import plain_url
from diffs.load.text import peek_text
from diffs.load.trees import MANIFEST_SUFFIXES, Tree
from diffs.model.errors import InputError
from diffs.model.limits import DEFAULT_LIMITS
from diffs.model.values import dig

_URL = re.compile(r"""(?:\burl|repoURL)["']?: *["']?([^\s"',}]+)""")
_MAY_NAME_IT = re.compile("GitRepository|FluxInstance|repoURL")


def own_urls(url: str, trees: Iterable[Tree]) -> tuple[str, ...]:
    """Return the forge's URL and its aliases, or nothing if the first tree names none of them.

    A cluster often reaches the repository under another host, such as a mirror or a Service. If
    only the forge's URL counted, its objects would not be followed, and their edits would pass.
    With nothing, the builder goes by Flux's own source, or by whether the paths exist. Give the
    base first, so that a pull request cannot turn that off.
    """
    own, named, bootstrapped = plain_url(url), set[str](), set[str]()
    for tree in trees:
        for text in filter(_MAY_NAME_IT.search, _manifests(tree)):
            paths = {found: found.partition("/")[2] for found in map(plain_url, _URL.findall(text))}
            named |= {u for u, path in paths.items() if "/" in path and own.endswith(f"/{path}")}
            bootstrapped.update(_flux_system_urls(text))
        if not named:
            return ()
    return tuple(sorted({own, *named, *bootstrapped}))


def _manifests(tree: Tree) -> Iterator[str]:
    for path in tree.walk("/"):
        with suppress(InputError):  # A build that needs the file will say so.
            if path.endswith(MANIFEST_SUFFIXES):
                yield peek_text(tree.peek(path))


def _flux_system_urls(text: str) -> Iterator[str]:
    with suppress(InputError):
        is_candidate = "GitRepository" in text and "flux-system" in text and _URL.search(text)
        documents = Parser(DEFAULT_LIMITS).parse(text.replace("\r\n", "\n")) if is_candidate else ()
        for body in (document.value for document in documents):
            is_own = (dig(body, "kind"), dig(body, "metadata", "name"))
            if is_own == ("GitRepository", "flux-system") and (url := dig(body, "spec", "url")):
                yield plain_url(str(url))
