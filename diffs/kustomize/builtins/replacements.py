"""Implements the `replacements` transformer, which copies one field's value to other fields."""

from collections.abc import Iterator
from functools import partial

from diffs.kustomize.builtins.field_paths import Matcher, Slot, look_up, parse_path
from diffs.kustomize.builtins.selectors import Selector
from diffs.kustomize.config.context import Context, blamed_on
from diffs.kustomize.config.entries import Entry, read_entry
from diffs.kustomize.config.field_specs import read_gvk
from diffs.kustomize.config.kustomization import REPLACEMENT
from diffs.kustomize.resources.collection import Collection, nodes_of
from diffs.kustomize.resources.identity import Id, meta_text
from diffs.kustomize.resources.nodes import (
    Map,
    Node,
    Scalar,
    assign,
    copy,
    is_null,
    scalar,
    text_of,
    weight,
)
from diffs.kustomize.resources.places import Place, StepError
from diffs.model.resource import Resource


def apply_replacements(context: Context, entries: list[Entry]) -> None:
    for entry in entries:
        for replacement in _expanded(context, entry):
            with blamed_on(replacement.place):
                value = _value(context.objects, replacement)
            for target in replacement.entries("targets"):
                with blamed_on(target.place):
                    change = partial(_copy_to, context, value, target)
                    context.objects.edit(_select(context.objects, target), change)


def _expanded(context: Context, entry: Entry) -> Iterator[Entry]:
    path = entry.text("path")
    if not path:
        yield entry
        return
    if "source" in entry or entry.entries("targets"):
        raise entry.place.error("give either a path or a replacement, not both")
    value, place = context.reader.settings(context.loader.load(path, path.place))
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield read_entry(item, REPLACEMENT, place.child(position), strict=False)
    else:
        yield read_entry(value, REPLACEMENT, place, strict=False)


def _ids(objects: Collection, resource: Resource) -> list[Id]:
    """List an object's current and former ids. Replacements do not default an empty namespace."""
    *previous, now = objects.ids(resource)
    return [now._replace(namespace=meta_text(nodes_of(resource), "namespace")), *previous]


def _value(objects: Collection, replacement: Entry) -> Node:
    if ("source" in replacement) == ("sourceValue" in replacement):
        raise StepError("give exactly one of `source` and `sourceValue`")
    if not replacement.entries("targets"):
        raise StepError("a replacement needs targets")
    if "sourceValue" in replacement:
        return replacement.text("sourceValue")
    source = replacement.entry("source")
    gvk, name, namespace = read_gvk(source), source.text("name"), source.text("namespace")
    found = [
        resource
        for resource in objects.maybe_named(name)
        if any(
            gvk.selects(known.gvk)
            and name in ("", known.name)
            and namespace in ("", known.namespace or "default")
            for known in _ids(objects, resource)
        )
    ]
    if len(found) != 1:
        raise source.place.error(f"must select one object, but selects {len(found)}")
    path = source.text("fieldPath") or "metadata.name"
    value = look_up(found[0].body, parse_path(path))
    if is_null(value) or value in ({}, []):
        raise source.place.error(f"{objects.id(found[0])} has no value at {path}")
    options = source.entry("options")
    if not options.text("delimiter"):
        return value
    pieces = _pieces(value, options)
    if not 0 <= options.number("index") < len(pieces):
        raise options.place.error(f"the value has only {len(pieces)} pieces")
    return scalar(pieces[options.number("index")], value.place, value.tag, basis=value.basis)


def _pieces(node: Node, options: Entry) -> list[str]:
    if not isinstance(node, Scalar):
        raise StepError("a delimiter works only on a single value, not a map or a list")
    return node.split(options.text("delimiter"))


def _select(objects: Collection, target: Entry) -> list[Resource]:
    if "select" not in target:
        raise StepError("a target needs `select`")
    wanted = Selector(target.entry("select"), objects.budget)
    rejects = [Selector(entry, objects.budget) for entry in target.entries("reject")]

    def is_selected(resource: Resource) -> bool:
        body, ids = nodes_of(resource), _ids(objects, resource)
        return (
            _has_id(wanted, ids)
            and wanted.matches_labels(body)
            and not any(
                (reject.has_id and _has_id(reject, ids))
                or (reject.has_labels and reject.matches_labels(body))
                for reject in rejects
            )
        )

    return list(filter(is_selected, wanted.candidates(objects)))


def _has_id(selector: Selector, ids: list[Id]) -> bool:
    return any(
        selector.matches_gvk(known.gvk)
        and selector.name(known.name)
        and selector.namespace(known.namespace)
        for known in ids
    )


def _copy_to(context: Context, value: Node, target: Entry, body: Map) -> None:
    options, budget = target.entry("options"), context.objects.budget
    for path in target.texts("fieldPaths") or [scalar("metadata.name", target.place)]:
        matcher = Matcher(type(value) if options.flag("create") else None, path.place, budget)
        try:
            slots = list(matcher.slots(body, parse_path(path)))
            if not slots and not (options.flag("create") and _crosses_null(body, path)):
                raise StepError("there is no such field")
            for slot in slots:
                if slot.rest:
                    _set_inside(context, slot, value, matcher, path.place)
                else:
                    _set(slot, value, options, path.place)
                budget.spend(weight(slot.parent[slot.key]))
        except StepError as error:
            raise StepError(f"{path}: {error}") from None


def _crosses_null(body: Map, path: str) -> bool:
    """Tell whether a path crosses an explicit null, where Kustomize drops a created field."""
    parts = parse_path(path)
    nodes = (look_up(body, parts[:end]) for end in range(1, len(parts)) if "*" not in parts[:end])
    return any(node and is_null(node) for node in nodes)


def _set(slot: Slot, value: Node, options: Entry, place: Place) -> None:
    old = slot.parent[slot.key]
    text, basis = text_of(value), [value]
    if delimiter := options.text("delimiter"):
        pieces, index = _pieces(old, options), options.number("index")
        pieces[max(index, 0) : max(index + 1, 0)] = [text]
        text, basis = delimiter.join(pieces), [value, old]
    if isinstance(old, Scalar):
        assign(slot.parent, slot.key, scalar(text, place, old.tag, old.quoted, tuple(basis)))
    else:
        slot.parent[slot.key] = copy(value, place)


def _set_inside(context: Context, slot: Slot, value: Node, matcher: Matcher, place: Place) -> None:
    """Set a field inside the JSON or YAML that a string holds. Delimiters do not apply there."""
    from diffs.kustomize.builtins.embedded import rewritten  # Slow to import.

    old = slot.parent[slot.key]
    document = next(iter(context.reader.nodes(old)), None)
    inner = list(matcher.slots(document, slot.rest))
    if not inner:
        raise StepError("there is no such field")
    for found in inner:
        if not found.rest:
            _set(found, value, Entry({}, place), place)
    text = rewritten(old, document)
    slot.parent[slot.key] = scalar(text, place, old.tag, old.quoted, (value, old))
