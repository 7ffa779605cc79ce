"""Parse a team's rules. This needs no CEL library; `check.validate` reads the expressions."""

import re
from dataclasses import dataclass, field
from typing import Final, Literal, TypeAlias, get_args

from diffs.load.documents import Document, parse_documents
from diffs.model.errors import InputError
from diffs.model.paths import Path, get_at
from diffs.model.review import LEVELS, Level
from diffs.model.values import Json

RuleAction: TypeAlias = Literal["warn", "deny", "require", "waive"]

MOST_RULES: Final = 100
_MOST_APPROVALS: Final = 20
_LONGEST: Final = {"name": 63, "when": 10_000, "message": 500, "group": 150}
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*\Z")
_COMMON_KEYS: Final = ("name", "when", "action", "message")
# The key that an action cannot do without comes first.
_ACTION_KEYS: Final = {"require": ("group", "approvals"), "waive": ("below",)}


@dataclass(frozen=True)
class TeamRule:
    name: str
    action: RuleAction
    # Empty matches every change.
    when: str = ""
    message: str = ""
    group: str = ""
    approvals: int = 1
    below: Level = "low"
    file: str = field(default="", compare=False)
    line: int | None = field(default=None, compare=False)

    def error(self, cause: str) -> InputError:
        return InputError(f"rule {self.name}: {cause}", self.file, self.line)


class _KeyFault(Exception):  # noqa: N818
    """Holds the key that is at fault, or None for the whole rule, and then the cause."""


def parse_team_rules(text: str, file: str = "rules") -> tuple[TeamRule, ...]:
    """Parse a YAML list of rules, bare or under `rules:`."""
    rules: dict[str, TeamRule] = {}
    for document in parse_documents(text, file):
        for key, line in document.duplicate_keys:
            raise InputError(f"{key} is given twice. Start each rule with `- `", file, line)
        is_wrapped = isinstance(document.value, dict) and document.value.keys() == {"rules"}
        at = ("rules",) if is_wrapped else ()
        entries = get_at(document.value, at)
        if not isinstance(entries, list | None):
            raise InputError("rules must be a list: start each with `- `", file, document.line)
        for index in range(len(entries or ())):
            rule = _rule(document, (*at, index), file)
            if rules.setdefault(rule.name, rule) is not rule:
                raise rule.error("another rule has this name")
            if len(rules) > MOST_RULES:
                raise rule.error(f"there can be at most {MOST_RULES} rules")
    return tuple(rules.values())


def _rule(document: Document, at: Path, file: str) -> TeamRule:
    entry = get_at(document.value, at)
    try:
        _check_keys(entry)
        for key, value in entry.items():
            _check_value(key, value)
    except _KeyFault as fault:
        key, cause = fault.args
        raise InputError(cause, file, document.line_of((*at, key) if key else at)) from None
    message = " ".join(entry.get("message", "").split())
    line = document.line_of((*at, "when") if "when" in entry else at)
    return TeamRule(**entry | {"message": message}, file=file, line=line)


def _check_keys(entry: Json) -> None:
    if not isinstance(entry, dict):
        raise _KeyFault(None, "a rule is a map with name, when and action")
    action = entry.get("action", "")
    if action not in get_args(RuleAction):
        key = "action" if "action" in entry else None
        raise _KeyFault(key, "a rule needs an action: warn, deny, require or waive")
    own = _ACTION_KEYS.get(action, ())
    for key in entry:
        if key not in (known := (*_COMMON_KEYS, *own)):
            raise _KeyFault(key, f"unknown key {key!r}; a {action} rule takes {', '.join(known)}")
    for key in ("name", *own[:1]):
        if key not in entry:
            raise _KeyFault(None, f"a {action} rule needs `{key}`")


def _check_value(key: str, value: Json) -> None:
    if key in _LONGEST and not (isinstance(value, str) and value.strip()):
        raise _KeyFault(key, f"{key} must be text. Put it in quotes")
    if key in _LONGEST and len(value) > _LONGEST[key]:
        raise _KeyFault(key, f"{key} can have at most {_LONGEST[key]:,} characters")
    if key == "name" and not _NAME.match(value):
        raise _KeyFault(key, "name takes letters, digits, dots, dashes and underscores")
    if key == "below" and value not in LEVELS:
        raise _KeyFault(key, f"below must be a risk level: {', '.join(LEVELS)}")
    if key == "approvals" and not (type(value) is int and 1 <= value <= _MOST_APPROVALS):
        raise _KeyFault(key, f"approvals must be a number from 1 to {_MOST_APPROVALS}")
