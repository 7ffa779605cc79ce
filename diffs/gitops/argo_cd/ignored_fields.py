"""Find the fields whose stored values a sync keeps under `RespectIgnoreDifferences=true`."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Final

from diffs.model.paths import Key, Path, get_at, parse_pointer
from diffs.model.resource import Resource
from diffs.model.values import Object, as_list

# The steps of a jq path: a field, a quoted field, an index, every item, and a test for equality.
_STEP: Final = re.compile(
    r"""\s*\|?\s*(?:\.(?P<field>[A-Za-z_]\w*)|\.?\[?"(?P<quoted>[^"\\]*)"\]?"""
    r"""|\.?\[(?P<index>\d{1,6})\]|(?P<every>\.?\[\])"""
    r"""|select\(\s*\.(?P<key>\w+)\s*==\s*"(?P<wanted>[^"\\]*)"\s*\))\??"""
)


def kept_paths(rules: list[Object], resource: Resource, namespace: str) -> tuple[Path, ...]:
    paths: list[Path] = []
    for rule in rules:
        if _applies(rule, resource, namespace):
            paths += (
                parse_pointer(text, resource.body) for text in as_list(rule.get("jsonPointers"))
            )
            for text in as_list(rule.get("jqPathExpressions")):
                paths += _jq_paths(text.strip(), resource.body)
    return tuple(filter(None, dict.fromkeys(paths)))


def unsupported(rules: list[Object]) -> Iterator[str]:
    """Name the parts of the rules that topoplan cannot evaluate."""
    for rule in rules:
        if rule.get("managedFieldsManagers"):
            yield "managedFieldsManagers"
        expressions = as_list(rule.get("jqPathExpressions"))
        yield from (text for text in expressions if _STEP.sub("", text).strip())


def _applies(rule: Object, resource: Resource, namespace: str) -> bool:
    return (
        fnmatchcase(resource.group, str(rule.get("group") or ""))
        and fnmatchcase(resource.kind, str(rule.get("kind") or ""))
        and rule.get("name") in (None, "", resource.name)
        and rule.get("namespace") in (None, "", resource.namespace or namespace)
    )


def _jq_paths(text: str, body: Object) -> list[Path]:
    if _STEP.sub("", text):
        return []
    paths: list[Path] = [()]
    for step in _STEP.finditer(text):
        if step["every"]:
            paths = [(*path, at) for path in paths for at in _items(as_list(get_at(body, path)))]
        elif step["key"]:
            paths = [path for path in paths if get_at(body, (*path, step["key"])) == step["wanted"]]
        else:
            name = int(step["index"]) if step["index"] else step["field"] or step["quoted"]
            paths = [(*path, name) for path in paths]
    return paths


def _items(items: list[Object]) -> Iterator[Key | int]:
    """Find an item by its name if it has one, since the stored list may have another order."""
    for index, item in enumerate(items):
        name = item.get("name") if isinstance(item, dict) else None
        yield Key((("name", name),)) if isinstance(name, str) else index
