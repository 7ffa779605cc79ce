"""Parse and match ignore rules, which name the field changes that a team does not want to read.

A rule only marks a field as ignored. The field stays in the plan, its flags and its digests.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Final

from diffs.load.documents import parse_documents
from diffs.model.errors import InputError
from diffs.model.lazy_regex import lazy
from diffs.model.paths import Key, Member, Path, Step, get_at, server_notation
from diffs.model.values import Json, Object

if TYPE_CHECKING:
    from diffs.model.change import Change

_KEYS: Final = ("kind", "namespace", "name", "path", "manager")
_STEP = lazy(r'(?:^|\.)([^.\[\]]+)|\["([^"]*)"\]|\[([^\]"]+)\]')


@dataclass(frozen=True)
class IgnoreRule:
    """Every part that is given must match. `*` matches any text within a name or a step."""

    kind: str = "*"
    namespace: str = "*"
    name: str = "*"
    path: tuple[str, ...] = ()
    manager: str | None = None

    def hides(self, change: "Change", path: Path) -> bool:
        identity = zip(
            (change.kind, change.namespace or "", change.name),
            (self.kind, self.namespace, self.name),
            strict=True,
        )
        steps = zip(map(_step_text, path), self.path, strict=False)
        return (
            len(path) >= len(self.path)
            and all(fnmatchcase(text, pattern) for text, pattern in (*identity, *steps))
            and (self.manager is None or _is_owned_by(self.manager, change, path))
        )


def parse_rules(text: str, file: str | None = None) -> tuple[IgnoreRule, ...]:
    """Parse a YAML list of rules, bare or under `ignore:`."""
    rules = []
    for document in parse_documents(text, file):
        is_wrapped = isinstance(document.value, dict) and document.value.keys() == {"ignore"}
        at = ("ignore",) if is_wrapped else ()
        value = get_at(document.value, at) or []
        if not isinstance(value, list):
            raise InputError("ignore rules must be a list", file, document.line)
        for index, entry in enumerate(value):
            try:
                rules.append(_rule(entry))
            except InputError as error:
                line = document.line_of((*at, index))
                raise InputError(error.cause, file or "ignore rules", line) from None
    return tuple(rules)


def _rule(entry: Json) -> IgnoreRule:
    if not isinstance(entry, dict) or not entry:
        raise InputError(f"a rule is a map with at least one of {', '.join(_KEYS)}")
    for key, value in entry.items():
        if key not in _KEYS:
            raise InputError(f"unknown key {key!r}; a rule takes {', '.join(_KEYS)}")
        if not isinstance(value, str) or not value:
            raise InputError(f"{key} must be text")
    path = entry.get("path", "")
    if _STEP.sub("", path):
        raise InputError(f"{path!r} is not a path such as spec.containers[name=app].image")
    steps = tuple("".join(groups) for groups in _STEP.findall(path))
    parts: Object = entry | {"path": steps}
    return IgnoreRule(**parts)


def _step_text(step: Step) -> str:
    if isinstance(step, Key):
        return ",".join(f"{name}={value}" for name, value in step.fields)
    return f"={step.value}" if isinstance(step, Member) else str(step)


def _is_owned_by(manager: str, change: "Change", path: Path) -> bool:
    owned = {
        conflict.path for conflict in change.conflicts if fnmatchcase(conflict.manager, manager)
    }
    return any(server_notation(path[: end + 1]) in owned for end in range(len(path)))
