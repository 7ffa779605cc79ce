"""Read from a function's source which fields it takes from a status, and whether it tests them."""

import re
from collections import defaultdict
from functools import cache, cached_property
from typing import Final

from diffs.model.values import Json, Object

_COMMENT: Final = re.compile(r"^\s*#.*", re.MULTILINE)
_STEP: Final = r"""\??\.(?:get\(\s*["']([^"'\n]+)["'][^()\n]*\)|\$?(\w+)\b(?!\())|\??\[(?:["']([^"'\n]+)["']|(-?\d+))\]"""  # noqa: E501
_STEPS: Final = re.compile(_STEP)
_CHAIN: Final = re.compile(rf"(\b\w+\b|[)\]])((?:{_STEP})+)")
_IS_WRITTEN: Final = re.compile(r"\s*\+?=(?!=)")
_TEST: Final = re.compile(
    r"\b(?:if|elif|for|in|all|any|filter|map|and|not|assert|typeof|isnullish)\b|[=!]=|[<>]"
    # These look at what a text holds, and do nothing to a made-up value that lacks it.
    r"|\bregex\.|\.(?:replace|r?split\w*|[lr]?strip|remove\w+|\w+swith|r?find|r?index|count"
    r"|upper|lower|title|capitalize|is\w+)\("
)
# A fallback, a call, a slice or an operator, which may do nothing to a made-up value.
_MAY_HIDE: Final = re.compile(r"\bor\b|\w\((?<!option\()|\[[^\[\]{\"']*:| (?://|[%&|^]) ")
# A line that goes on after a backslash, or inside parentheses.
_ONE_LINE: Final = re.compile(r"\\\n|\((?:[^(){}]|\([^(){}]*\))*\)")
_STATEMENT: Final = re.compile(r"\n(?=[\w$])(?!el(?:se|if)\b)")
_DEFINED: Final = re.compile(r"(?:\Aschema |\A|(?<=\s)(?=_))(\w+)(?=[^\n=]*=(?!=)|[^\n]*:$)", re.M)
_NAME: Final = re.compile(r"(?<![\w.])\w+")
# A quoted key, such as an annotation's, or else a word.
_KEY: Final = re.compile(r"""(?<=["'])[\w./-]+(?=["'])|\w+""")
_GIVEN_A_VALUE: Final = re.compile(r"\b(\w+)[\"']?\s*(?:\+?=(?!=)|:)")
_LAMBDA: Final = re.compile(r"\b(\w+)\s*=\s*lambda\b([^{\n]*)")
_STATUS_AS_ARGUMENT: Final = re.compile(r"""["']status["']\s*,|, *["']status["'](?! *[:=])""")
_WORD: Final = re.compile(r"\w+")
_ITEM: Final = "[]"
_DEEPEST: Final = 8
_MOST_PASSES: Final = 20
# What these hold is read through other names if a chain ends there.
_CONTAINERS: Final = ("status", "atProvider", "ConnectionDetails")


class SourceText:
    def __init__(self, code: str) -> None:
        self.code = _COMMENT.sub("", code)
        self.shape_below = cache(self._shape_below)
        self.may_branch_on = cache(self._may_branch_on)
        self.hiding = cache(self._hiding)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self.code))

    @cached_property
    def attributes(self) -> frozenset[str]:
        return frozenset(step for chain in self._chains for step in chain[1:]) - {_ITEM}

    @cached_property
    def _chains(self) -> list[list[str]]:
        """List the reads, such as `x?.status.atProvider["id"]`, each as its steps."""
        return [
            [found[1], *(a or b or c or _ITEM for a, b, c, _ in _STEPS.findall(found[2]))]
            for found in _CHAIN.finditer(self.code)
            if not _IS_WRITTEN.match(self.code, found.end())
        ]

    def _shape_below(self, key: str) -> Object:
        """Give a map with the fields that are read below a key. Each leaf is None."""
        tails = self._tails(key)
        if key == "status":
            tails += (["atProvider", *tail] for tail in self._tails("atProvider"))
        shape: Object = _tree([tail for tail in tails if tail and tail[0] != _ITEM]) or {}
        return shape

    def _tails(self, key: str) -> list[list[str]]:
        tails = [chain[chain.index(key) + 1 :] for chain in self._chains if key in chain]
        if [] in tails and key in _CONTAINERS:
            # It is kept in a variable or passed on, so any name's fields may be its fields.
            tails += (c[1:] for c in self._chains if not {"spec", "metadata", "status"} & set(c))
        return tails

    def _may_branch_on(self, keys: frozenset[str]) -> bool:
        if "status" in keys and self._reads_status_indirectly():
            return True
        return any(map(_TEST.search, self._lines_with(keys)))

    def _hiding(self, keys: frozenset[str]) -> tuple[str, frozenset[str]]:
        """Give the code that may decide a result without showing in it, and that code's words.

        That is each line that does more than pass on a value from under these keys, and the
        statements that define its names. A test may guard any line, so it takes the whole code.
        """
        reached = self._lines_with(keys)
        found = [text for text in reached if _MAY_HIDE.search(text)]
        waiting = _STATEMENT.split(self.code)
        if any(map(_TEST.search, reached)):
            found, waiting = waiting, []
        for text in found:  # It grows meanwhile.
            names = set(_NAME.findall(_GIVEN_A_VALUE.sub("", text) if "=" in text else text))
            needed = [one for one in waiting if not names.isdisjoint(_DEFINED.findall(one))]
            waiting = [one for one in waiting if one not in needed]
            found += needed
        code = "\n".join(filter(None, map(str.rstrip, "\n".join(found).split("\n"))))
        return code, frozenset(_KEY.findall(code))

    def _lines_with(self, keys: frozenset[str]) -> list[str]:
        """Follow the values under some keys from name to name. This errs towards more lines."""
        reads = re.compile(rf"""[.\["']({"|".join(map(re.escape, keys))})\b(?![\w."']*\s*=(?!=))""")
        parameters = {name: _WORD.findall(listed) for name, listed in _LAMBDA.findall(self.code)}
        lines = self._lines()
        names: set[str] = set()
        for _ in range(_MOST_PASSES):
            known, found = len(names), []
            for text, words, owner in lines:
                if reads.search(text) or not names.isdisjoint(words):
                    found.append(text.replace("->", ""))
                    names.update(owner, *(parameters.get(word, ()) for word in words))
            if len(names) == known:
                return found
        return [text for text, _, _ in lines]

    def _reads_status_indirectly(self) -> bool:
        """Say whether a field may be read that `shape_below` lacks, as by a computed name."""
        is_passed_on = any(chain[-1] in ("status", "atProvider") for chain in self._chains)
        return is_passed_on or bool(_STATUS_AS_ARGUMENT.search(self.code))

    def _lines(self) -> list[tuple[str, set[str], list[str]]]:
        """Give each line, the words that it reads, and the names that it gives a value to."""
        found, statement = [], []
        for text in _ONE_LINE.sub(lambda part: part[0].replace("\n", " "), self.code).split("\n"):
            given = _GIVEN_A_VALUE.findall(text)
            if text[:1].isalpha() or text[:1] == "_":
                statement = given[:1]
            read = set(_WORD.findall(_GIVEN_A_VALUE.sub("", text) if "=" in text else text))
            read |= set(given) if text.rstrip().endswith(":") or " if " in text else set()
            found.append((text, read, [*statement, *given[-1:], *given[:1]]))
        return found


def _tree(tails: list[list[str]], depth: int = 0) -> Json:
    below = defaultdict(list)
    for tail in tails if depth < _DEEPEST else ():
        if tail:
            below[tail[0]].append(tail[1:])
    if _ITEM in below:
        return [_tree(below[_ITEM], depth + 1)]
    return {key: _tree(rest, depth + 1) for key, rest in below.items()} or None
