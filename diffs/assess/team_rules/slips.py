"""Catch the slips that CEL accepts, and that would keep a rule from ever matching as meant."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from diffs.assess.risks import RULE_NAMES
from diffs.assess.team_rules.expressions import STRING, Fault, Variable
from diffs.assess.team_rules.variables import known_keys
from diffs.model.change import ACTIONS
from diffs.model.review import LEVELS

_TEXT_OR_COMMENT: Final = re.compile(rf"({STRING.pattern})|//.*")
_TEXT: Final = rf"(?:{STRING.pattern})"
# A comparison with a text, or with a list of texts, and with nothing added to either.
_COMPARED: Final = (
    rf"\s*(==|!=|[<>]=?|in)\s*({_TEXT}|\[(?:\s*{_TEXT}\s*,?)*\s*\])(?=\s*(?:$|[&|)?,]))"
)
_START: Final = r"(?<![\w.])"


def find_slip(when: str, variable: Variable) -> Fault | None:
    code = _TEXT_OR_COMMENT.sub(lambda found: found[1] or "", when)
    bare = STRING.sub("''", code)
    keys = known_keys()
    changes = _items(bare, "plan.changes") if variable == "plan" else ["change"]
    risks = [item for holder in ("plan", *changes) for item in _items(bare, f"{holder}.risks")]
    for holder, known in ((variable, keys[variable]), ("plan.summary", ACTIONS)):
        for key in re.findall(rf"{_START}{_dotted(holder)}\s*\.\s*(\w+)\b(?!\s*\()", bare):
            if key not in known:
                return Fault(f"`{holder}` has no key {key!r}. It has {', '.join(known)}")
    for holders, key, values in (
        (changes, "action", ACTIONS),
        (risks, "level", LEVELS),
        (risks, "rule", RULE_NAMES),
    ):
        for holder in holders:
            if cause := next(_wrong_values(code, f"{holder}.{key}", values), None):
                return Fault(cause)
    return None


def _dotted(path: str) -> str:
    return path.replace(".", r"\s*\.\s*")


def _items(code: str, path: str) -> list[str]:
    """List the names that macros such as `exists` give to the items of a list."""
    return re.findall(rf"{_START}{_dotted(path)}\s*\.\s*\w+\(\s*(\w+)\s*,", code)


def _wrong_values(code: str, path: str, values: Sequence[str]) -> Iterator[str]:
    for operator, texts in re.findall(_START + _dotted(path) + _COMPARED, code):
        if operator[0] in "<>":
            yield f"`{operator}` compares `{path}` by the alphabet. List the values: `in [...]`"
        for text in STRING.findall(texts):
            if text[1:-1] not in values:
                yield f"`{path}` is never {text[1:-1]!r}. It is one of {', '.join(values)}"
