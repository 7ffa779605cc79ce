"""Applies `patches`, `patchesJson6902` and `patchesStrategicMerge` to their targets."""

import hashlib
from functools import partial

import orjson

from diffs.kustomize.builtins.json_patch import apply_json_patch
from diffs.kustomize.builtins.selectors import Selector
from diffs.kustomize.builtins.strategic_merge import Merger
from diffs.kustomize.config.context import Context, blamed_on
from diffs.kustomize.config.entries import Entry
from diffs.kustomize.config.loader import File
from diffs.kustomize.resources.collection import Collection
from diffs.kustomize.resources.identity import (
    BUILD_ANNOTATIONS,
    child_map,
    current_id,
    meta_map,
    meta_text,
    remember_id,
    set_meta_map,
)
from diffs.kustomize.resources.nodes import Map, Scalar, Seq, copy, is_null, scalar, weight
from diffs.kustomize.resources.places import StepError
from diffs.model.diagnostic import NO_EFFECT, EditDiagnostic
from diffs.model.resource import Resource


def apply_patch(context: Context, entry: Entry) -> None:
    """Apply an entry of `patches`. A list is a JSON patch; objects are strategic merge patches."""
    source = _source(context, entry, "patch")
    documents = context.reader.nodes(source, patch=True)
    if documents and isinstance(documents[0], Seq) and documents[0]:
        if "target" not in entry:
            raise StepError("a JSON patch needs a target")
        _apply_operations(context, entry, source, remember=True)
        return
    patches, objects = context.reader.unpack(documents), context.objects
    options = entry.entry("options")
    if "target" not in entry:
        for patch in patches:
            objects.edit([_target_of(objects, patch)], partial(_merge, objects, patch, options))
    elif len(patches) > 1:
        raise StepError("a patch with a target must be a single document")
    elif patches:
        _merge_into_each(objects, _select(context, entry, source), patches[0], options)


def apply_json_6902(context: Context, entry: Entry, inline_field: str = "patch") -> None:
    if not entry.entry("target").text("name"):
        raise StepError("the target needs a name")
    _apply_operations(context, entry, _source(context, entry, inline_field), remember=False)


def apply_strategic_merges(context: Context, sources: list[Scalar]) -> None:
    """Apply `patchesStrategicMerge`, where each item is a file path or an inline patch."""
    found = False
    for text in sources:
        with blamed_on(text.place):
            source = text if is_inline(text) else context.loader.load(text, text.place)
            for patch in context.reader.objects(source, patch=True):
                found = True
                target = _target_of(context.objects, patch)
                _merge_into_each(context.objects, [target], patch, Entry({}, text.place))
    if not found:
        raise StepError("the patches are empty")


def is_inline(text: str) -> bool:
    return not text.strip() or "\n" in text.strip() or text.lstrip().startswith("{")


def _source(context: Context, entry: Entry, inline_field: str) -> File | Scalar:
    path, inline = entry.text("path"), entry.text(inline_field)
    if bool(path) == bool(inline.strip()):
        raise StepError(f"give exactly one of `path` and `{inline_field}`")
    return context.loader.load(path, path.place) if path else scalar(inline.strip(), inline.place)


def _select(context: Context, entry: Entry, source: File | Scalar) -> list[Resource]:
    target = entry.entry("target")
    selected = Selector(target, context.objects.budget).select(context.objects)
    if not selected:
        where = target.place.error("no object matches, so the patch does nothing.")
        patch = repr(sorted(target.fields.items())).encode() + _bytes_of(source)
        digest = hashlib.sha256(b" ".join(patch.split())).hexdigest()
        context.diagnostics.append(
            EditDiagnostic("warning", NO_EFFECT, where.cause, None, where.file, where.line, digest)
        )
    return selected


def _bytes_of(source: File | Scalar) -> bytes:
    return source.data if isinstance(source, File) else source.encode()


def _target_of(objects: Collection, patch: Map) -> Resource:
    wanted = current_id(patch, objects.schema)
    found = objects.with_id(wanted)
    if len(found) != 1:
        count = "several objects match" if found else "no object matches"
        raise StepError(f"{count} {wanted}, the target of the patch at {patch.place.cause}")
    return found[0]


def _apply_operations(
    context: Context, entry: Entry, source: File | Scalar, remember: bool
) -> None:
    operations, place = context.reader.settings(source)
    data = _bytes_of(source)
    if data.startswith(b"["):
        try:
            orjson.loads(data)
        except orjson.JSONDecodeError:
            raise StepError("a patch that starts with [ must be valid JSON") from None
    if not isinstance(operations, list) or not all(isinstance(op, dict) for op in operations):
        raise StepError("a JSON patch must be a list of operations")
    if not operations:
        raise StepError("the patch is empty")
    objects = context.objects

    def change(body: Map) -> None:
        if remember:
            remember_id(body, objects.schema)
        apply_json_patch(body, operations, place, objects.budget)

    objects.edit(_select(context, entry, source), change)


def _merge_into_each(
    objects: Collection, targets: list[Resource], patch: Map, options: Entry
) -> None:
    # Here Kustomize turns the patch's labels and annotations into strings, even null values.
    set_meta_map(patch, "labels", meta_map(patch, "labels"))
    set_meta_map(patch, "annotations", meta_map(patch, "annotations", without=BUILD_ANNOTATIONS))
    size = weight(patch)

    def change(body: Map) -> None:
        objects.budget.spend(size)
        own = copy(patch)
        own.pop("apiVersion", None)
        own.update({key: body[key] for key in ("apiVersion",) if key in body})
        _merge(objects, own, options, body)

    objects.edit(targets, change)
    objects.check_unique()


def _merge(objects: Collection, patch: Map, options: Entry, body: Map) -> None:
    may_rename, may_retype = options.flag("allowNameChange"), options.flag("allowKindChange")
    if may_rename or may_retype:
        remember_id(body, objects.schema)
    kind, metadata = body.get("kind"), dict(child_map(body, "metadata"))
    namespace = meta_text(body, "namespace")
    merged = Merger(objects.schema, objects.budget).merge(body, patch)
    if merged is not body:
        body.clear()
        body.update(merged or {})
    if not body:
        return
    if not may_retype and kind is not None:
        body["kind"] = kind
    after = child_map(body, "metadata")
    if not may_rename and not is_null(metadata.get("name")):
        after["name"] = metadata["name"]
    if namespace:
        after["namespace"] = metadata["namespace"]
    else:
        after.pop("namespace", None)
