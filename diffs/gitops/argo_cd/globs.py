"""Match paths with the four glob dialects that Argo CD uses. RE2 keeps any pattern quick."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Final, Literal, TypeAlias

from diffs.model.limits import MEGABYTE
from diffs.model.regexp import PatternError, compile_re2

# `filter`: a source's `include` and `exclude`. `folder` and `pathspec`: the Git generator's
# directories and files. `values`: a source's `valueFiles`.
Dialect: TypeAlias = Literal["filter", "folder", "pathspec", "values"]
Matcher: TypeAlias = Callable[[str], bool]

_SPECIAL: Final = re.compile(r"[*?\[{\\]")
_TOKEN: Final = re.compile(r"\\.|\[(?:\\.|[^\]\\\[])+\]|\*+/?|.", re.DOTALL)
_IN_CLASS: Final = re.compile(r"\\?(.)(?:-\\?(.))?", re.DOTALL)
_NEGATIONS: Final = {"filter": "!", "folder": "^", "pathspec": "!^", "values": "!^"}


def is_glob(path: str) -> bool:
    return any(mark in path for mark in "*?[")


def fixed_folder(pattern: str) -> str:
    """Give the deepest folder that holds every match. The top is the empty string."""
    return _SPECIAL.split(pattern, 1)[0].rpartition("/")[0]


@lru_cache(maxsize=1024)
def matcher(pattern: str, dialect: Dialect) -> Matcher:
    """Compile a pattern. As in Argo CD, a malformed one matches nothing."""
    if not _SPECIAL.search(pattern):
        if dialect != "pathspec":
            return lambda path: path == pattern
        return lambda path: path == pattern or path.startswith(f"{pattern.rstrip('/')}/")
    try:
        compiled = compile_re2(f"(?s){_translated(pattern, dialect)}", MEGABYTE, capture=False)
    except (PatternError, UnicodeError):
        return lambda path: False
    return lambda path: compiled.fullmatch(path.encode(errors="replace").decode()) is not None


def _translated(pattern: str, dialect: Dialect) -> str:
    one = "." if dialect in ("filter", "pathspec") else "[^/]"
    has_choices = dialect in ("filter", "values")
    parts, depth, previous = [], 0, "/"
    for token in _TOKEN.findall(pattern):
        if token == "**/" and dialect == "values" and previous.endswith("/"):
            parts.append("(?:.*/)?")
        elif token[0] == "*":
            parts.append(f"{one}*{token.lstrip('*')}")
        elif token == "?":
            parts.append(one)
        elif token in ("[", "\\"):
            raise PatternError
        elif token[0] == "[":
            parts.append(_class(token[1:-1], dialect))
        elif has_choices and (token == "{" or (depth and token in ",}")):
            depth += {"{": 1, ",": 0, "}": -1}[token]
            parts.append({"{": "(?:", ",": "|", "}": ")"}[token])
        else:
            parts.append(_literal(token[-1]))
        previous = token
    return "".join(parts)


def _class(inside: str, dialect: Dialect) -> str:
    is_negated = inside[0] in _NEGATIONS[dialect]
    ranges = _IN_CLASS.findall(inside[is_negated:])
    listed = "".join(f"{_literal(low)}-{_literal(high or low)}" for low, high in ranges)
    return f"[{'^' * is_negated}{listed}]"


def _literal(character: str) -> str:
    return f"\\x{{{ord(character):x}}}"
