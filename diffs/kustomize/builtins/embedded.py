"""Writes an edited JSON or YAML document back into its string, formatted as go-yaml does."""

import re
from collections.abc import Iterator

import yaml

from diffs.kustomize.builtins.hasher import go_json
from diffs.kustomize.resources.nodes import STRING, Map, Node, Scalar, tag_of, to_json
from diffs.kustomize.resources.places import StepError
from diffs.model.paths import Path

_COMMENT = re.compile(r"\s(#.*)\Z")


def rewritten(original: str, document: Node) -> str:
    if original.lstrip().startswith(("{", "[")):
        return go_json(to_json(document), 2 if "\n" in original and "  " in original else None)
    before = _composed(original)
    events = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(), *_events(document, before)]
    events += [yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
    text = yaml.emit(events, Dumper=yaml.CSafeDumper, allow_unicode=True, width=-1)
    return _with_comments(text, original.split("\n"), before).strip()


def _composed(text: str) -> yaml.Node:
    try:
        node: yaml.Node = next(yaml.compose_all(str(text), yaml.CSafeLoader))
    except yaml.YAMLError:  # The library's message would quote the text, which may be secret.
        raise StepError("the YAML in this string cannot be rewritten") from None
    return node


def _scalar(text: str, style: str | None) -> yaml.Event:
    return yaml.ScalarEvent(None, None, (True, True), str(text), style=style)


def _events(node: Node, before: yaml.Node | None) -> Iterator[yaml.Event]:
    """Yield a node's YAML events, keeping the style of `before`, the node that it replaces."""
    flow = bool(getattr(before, "flow_style", False))
    if isinstance(node, Scalar):
        style = getattr(before, "style", None) or ("|" if "\n" in node else None)
        forced = node.tag == STRING and tag_of(node) != STRING
        yield _scalar(node, style or ('"' if forced else None))
    elif isinstance(node, Map):
        pairs = before.value if isinstance(before, yaml.MappingNode) else []
        known = {str(key.value): (key.style, value) for key, value in pairs}
        yield yaml.MappingStartEvent(None, None, True, flow_style=flow)
        for key, value in node.items():
            style, old = known.get(key, (None, None))
            yield _scalar(key, style)
            yield from _events(value, old)
        yield yaml.MappingEndEvent()
    else:
        olds = iter(before.value if isinstance(before, yaml.SequenceNode) else [])
        yield yaml.SequenceStartEvent(None, None, True, flow_style=flow)
        for item in node:
            yield from _events(item, next(olds, None))
        yield yaml.SequenceEndEvent()


def _leaves(node: yaml.Node, path: Path, seen: set[int]) -> Iterator[tuple[Path, yaml.Node]]:
    """Yield the keys, scalars and flow collections of a document, in the order of its text."""
    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, yaml.ScalarNode) or getattr(node, "flow_style", False):
        yield (*path, -1), node
    elif isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield (*path, str(key.value)), key
            yield from _leaves(value, (*path, str(key.value)), seen)
    else:
        for position, item in enumerate(node.value):
            yield from _leaves(item, (*path, position), seen)


def _with_comments(text: str, original: list[str], before: yaml.Node) -> str:
    """Restore each of the original's comments above or beside the line of the same field."""
    lines = text.split("\n")
    after = _composed(text)
    rows = {path: node.start_mark.line for path, node in _leaves(after, (), set())}
    last_on_line = {node.start_mark.line: (path, node) for path, node in _leaves(before, (), set())}
    done = 0
    for row, (path, node) in last_on_line.items():
        end, block = node.end_mark, getattr(node, "style", None) in ("|", ">")
        if path in rows:
            line = lines[rows[path]]
            indent = line[: len(line) - len(line.lstrip())]
            above = "".join(f"{indent}{c}\n" if c else "\n" for c in _comments(original[done:row]))
            trailing = end.line == row and _COMMENT.search(original[row], end.column)
            lines[rows[path]] = above + line + (f" {trailing[1]}" if trailing else "")
        done = end.line if block and end.column == 0 else end.line + 1
    return "\n".join([*lines[:-1], *_comments(original[done:])])


def _comments(lines: list[str]) -> list[str]:
    """Keep the comment lines, and at most one blank line after each."""
    kept: list[str] = []
    for line in map(str.strip, lines):
        if line.startswith("#") or (not line and kept and kept[-1]):
            kept.append(line)
    return kept
