"""Pick, by the text of their files, the unbuilt links that may hold an object that is wanted."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import cache
from typing import Final, TypeAlias

from diffs.inputs.links.nodes import Node
from diffs.model.lazy_regex import lazy

_WORD: Final = lazy(r"[\w.-]+")
_KIND: Final = r"""kind["']?\s*:\s*["']?(\w+)"""
_ANY_KIND: Final = lazy(_KIND)
# Only an object's own kind is at the left margin. An indented kind belongs to a reference.
_OWN_KIND: Final = lazy(rf"""^["']?{_KIND}""", re.MULTILINE)
_FLOW_STYLE: Final = lazy(r"^[{\[]", re.MULTILINE)
_GENERATORS: Final = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}
_RENAMES: Final = lazy(r"name(Prefix|Suffix)")
# As a link's word: it renames its objects, so any name may be one of them.
_ANY_NAME: Final = "*"
# As a wanted word: every link that has the kind will do.
_EVERY_LINK: Final = ""

# Says whether the search is over.
IsFound: TypeAlias = Callable[[], bool]


class ObjectSearch:
    """Indexes links by kind and word, so that thousands of searches stay cheap."""

    def __init__(self, text: Callable[[str], str]) -> None:
        self._text = text
        self._kinds_in = cache(lambda file: _kinds(text(file)))
        self._unread: list[Node] = []
        self._unindexed: dict[str, list[Node]] = defaultdict(list)
        self._index: dict[tuple[str, str], list[Node]] = defaultdict(list)
        self._wanted: dict[str, dict[str, list[IsFound]]] = {}
        self._matches: deque[tuple[Node, IsFound]] = deque()

    def add(self, node: Node) -> None:
        self._unread.append(node)

    def want(self, kind: str, mentioning: str, is_found: IsFound) -> None:
        word = max(_WORD.findall(mentioning), key=len, default=_EVERY_LINK)
        self._wanted.setdefault(kind, defaultdict(list))[word].append(is_found)
        candidates = (*self._index[kind, word], *self._index[kind, _ANY_NAME])
        self._matches += ((node, is_found) for node in candidates)

    def next(self) -> Node | None:
        """Give a link to build, or None if no search is open or no link is left to try."""
        if self._wanted:
            self._index_new_links()
        while self._matches:
            node, is_found = self._matches.popleft()
            if not (node.is_started or is_found()):
                return node
        return None

    def _index_new_links(self) -> None:
        for node in self._unread:
            files = node.link.reach.files if node.link.build and not node.is_started else ()
            for kind in {kind for file in files for kind in self._kinds_in(file)}:
                self._unindexed[kind].append(node)
        self._unread.clear()
        for kind, wanted in self._wanted.items():
            for node in self._unindexed.pop(kind, ()):
                words = set(self._words(node, kind))
                for word in words:
                    self._index[kind, word].append(node)
                for word in wanted if _ANY_NAME in words else sorted(words & wanted.keys()):
                    self._matches += ((node, is_found) for is_found in wanted[word])

    def _words(self, node: Node, kind: str) -> Iterator[str]:
        link = node.link
        yield _EVERY_LINK
        if _RENAMES.search(str(node.pointer.body.get("spec"))):
            yield _ANY_NAME
        for file in link.reach.files:
            text = self._text(file)
            if _RENAMES.search(text):
                yield _ANY_NAME
            if kind in self._kinds_in(file):
                yield from _WORD.findall(link.fill_in(text) if link.fill_in else text)


def _kinds(text: str) -> frozenset[str]:
    own = _OWN_KIND.findall(text)
    is_nested = not own or any(kind.endswith("List") for kind in own) or _FLOW_STYLE.search(text)
    generated = (kind for field, kind in _GENERATORS.items() if field in text)
    return frozenset((*(_ANY_KIND.findall(text) if is_nested else own), *generated))
