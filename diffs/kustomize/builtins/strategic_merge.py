"""Implements Kustomize's strategic merge, quirks included. It differs from kubectl's."""

from typing import Final

from diffs.kustomize.resources.budget import BuildBudget
from diffs.kustomize.resources.nodes import (
    UNTAGGED,
    Map,
    Node,
    Removal,
    Scalar,
    Seq,
    assign,
    expect,
    is_null,
    new_seq,
    overwrite,
    scalar,
    text_of,
)
from diffs.kustomize.resources.places import StepError
from diffs.kustomize.resources.schema import Schema, merge_keys
from diffs.model.values import Object, dig

_DIRECTIVE: Final = "$patch"
# An item's merge keys and their values. The key "" stands for the item itself.
_Match = list[tuple[str, str]]


class Merger:
    """Merges a patch into a target, and modifies both.

    Where the target lacks a field, the patch's value is merged with itself, as in Kustomize.
    """

    def __init__(self, schema: Schema, budget: BuildBudget) -> None:
        self._schema = schema
        self._budget = budget

    def merge(self, target: Node, patch: Node, shape: Object | None = None) -> Node:
        """Return the merged node, or None if the patch deletes the node."""
        if is_null(patch) and (patch is not None or is_null(target)):
            # A null in the target stays only if it is written as `null` or `~`, not left blank.
            return target if patch is None and target else None
        kind = type(patch if is_null(target) else target)
        expect(patch, kind)
        if kind is Map:
            return self._merge_map(target, patch, shape)
        if kind is Seq and shape is not None and (keys := merge_keys(shape)) is not None:
            return self._merge_list(target, patch, keys, self._schema.items(shape))
        return target if patch is None else patch

    def _merge_map(self, target: Node, patch: Node, shape: Object | None) -> Node:
        for node in (target, patch):
            if shape is None and dig(node, "kind"):
                shape = self._schema.of_kind(text_of(node.get("apiVersion")), text_of(node["kind"]))
        directive = _take_directive(patch)
        if directive == "delete":
            return None
        if directive == "replace" or is_null(target):
            target = patch
        patch = patch or {}
        self._budget.spend(len(target) + len(patch))
        for key in sorted({**target, **patch}):
            old, new = target.get(key), patch.get(key)
            try:
                merged = self.merge(old, new, self._schema.field(shape, key))
            except StepError as error:
                raise StepError(f"{key}: {error}") from None
            if merged is None:
                target.pop(key, None)
                if old is not None and new is not None:
                    target.removals += (Removal(new.place, key),)
            elif isinstance(merged, Scalar):
                assign(target, key, overwrite(None if merged is old else old, merged))
            else:
                target[key] = merged
        return target

    def _merge_list(self, target: Node, patch: Node, keys: list[str], shape: Object | None) -> Node:
        directive = "replace" if is_null(target) else _take_directive(patch)
        if directive == "delete":
            return None
        if directive == "replace":
            target = patch
        rows = _key_rows([*(patch or ()), *target], keys)
        self._budget.spend(len(rows) ** 2 // 2)
        keys = keys or [""]
        used = [i for i in range(len(keys)) if any(row[i] for row in rows)] or range(len(keys))
        result = new_seq(target.place)
        for row in _completed(rows) if len(keys) > 1 else rows:
            match = [(keys[i], row[i]) for i in used]
            wanted = [pair for pair in match if pair[1]] or match
            old, new = _find(target, wanted), _find(patch or (), wanted)
            item = self.merge(old, new, shape)
            if is_null(item) or item == {}:
                _set_item(target, match, None)
                if old is not None and new is not None:
                    target.removals += (Removal(new.place, old),)
                continue
            for key, value in match:
                if key and value and key not in item:
                    item[key] = scalar(value, item.place, UNTAGGED)
            _set_item(result, match, item)
        for item in target:
            _keep(result, [keys[i] for i in used], item)
        result.removals = target.removals
        return result


def _take_directive(patch: Node) -> str:
    if isinstance(patch, Seq):
        item = next((item for item in patch if dig(item, _DIRECTIVE) is not None), None)
        if item is None or len(item) > 1:
            return "merge"
        directive = item[_DIRECTIVE]
        _set_item(patch, [(_DIRECTIVE, text_of(directive))], None)
    else:
        directive = "merge" if patch is None else patch.pop(_DIRECTIVE, "merge")
    if directive not in ("merge", "replace", "delete"):
        raise StepError("$patch must be merge, replace or delete")
    return str(directive)


def _key_rows(items: list[Node], keys: list[str]) -> list[tuple[str, ...]]:
    if not keys:
        return list(dict.fromkeys((text_of(item),) for item in items))
    return list(dict.fromkeys(tuple(text_of(dig(item, key)) for key in keys) for item in items))


def _completed(rows: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Fill in missing merge key values from other rows that agree on the values that both have."""
    for i in range(len(rows)):
        first = rows[i]
        for j in range(len(rows)):
            pairs = list(zip(first, rows[j], strict=True))
            if any(a == b for a, b in pairs) and all(a == b or not a or not b for a, b in pairs):
                rows[i] = rows[j] = tuple(a or b for a, b in pairs)
    return rows


def _find(items: Node, match: _Match) -> Node:
    for item in items:
        if all((dig(item, key) if key else item) == value for key, value in match):
            return item
    return None


def _set_item(items: Seq, match: _Match, new: Node) -> None:
    """Replace or remove the matching items, or else append. An empty value matches any value."""
    kept, found = [], False
    for item in items:
        if is_null(item) or item == {}:
            continue
        if match and not _matches(item, match):
            kept.append(item)
        elif match:
            found = True
            kept += [] if new is None else [new]
    items[:] = kept if found or is_null(new) else [*kept, new]


def _matches(item: Node, match: _Match) -> bool:
    for key, value in match:
        if not key:
            expect(item, Scalar)
            return bool(item == value)
        if not match[0][1]:
            expect(item, Map)
        field = dig(item, key)
        if field is None or (value and field != value):
            return False
    return True


def _keep(result: Seq, keys: list[str], item: Node) -> None:
    """Put one of the target's items into the result, replacing the patch's version of that item."""
    if keys == [""]:
        _set_item(result, [("", text_of(item))], item)
        return
    expect(item, Map)
    values = [text_of(item[key]) for key in keys if dig(item, key) is not None]
    result += [item] * (len(keys) - len(values))
    match = list(zip(keys, values, strict=False))
    if len(keys) > 1:
        _set_item(result, match, None)
    _set_item(result, match, item)
