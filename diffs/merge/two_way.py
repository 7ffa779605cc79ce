"""Cluster API's two-way merge: the manifest laid over the stored object as a JSON merge patch.

It needs no schema. Lists are replaced whole, and a dropped field stays unless the options give
the previous manifest.
"""

import base64
from dataclasses import dataclass, replace

from diffs.merge.helper import DEFAULT_OPTIONS, PatchHelper, PatchOptions, Writer
from diffs.merge.intent import filter_intent
from diffs.model.errors import TopoplanError
from diffs.model.merge_patch import apply_merge_patch, make_merge_patch
from diffs.model.outcome import Outcome
from diffs.model.resource import without_server_fields
from diffs.model.values import Json, Object, as_map


@dataclass(frozen=True)
class TwoWayMerge:
    """A PatchHelperFactory."""

    writer: Writer | None = None

    def __call__(
        self, original: Object | None, modified: Object, options: PatchOptions = DEFAULT_OPTIONS
    ) -> PatchHelper:
        return _TwoWayHelper(original, modified, options, self.writer)

    def adopt(self, body: Object, options: PatchOptions = DEFAULT_OPTIONS) -> Object:
        adopted: Object = apply_merge_patch({}, _intent(body, options))
        return adopted


class _TwoWayHelper(PatchHelper):
    def __init__(
        self,
        original: Object | None,
        modified: Object,
        options: PatchOptions,
        writer: Writer | None,
    ) -> None:
        self._original, self._options, self._writer = original, options, writer
        before = None if original is None else with_encoded_data(without_server_fields(original))
        if original is None and options.allowed_paths is not None:
            owners = ("metadata", "ownerReferences")
            options = replace(options, allowed_paths=(*options.allowed_paths, owners))
        intent = _intent(modified, options)
        after = before or {}
        if options.previous is not None:
            after = _without_dropped(after, _intent(options.previous, options), intent)
        self.outcome = Outcome(before, apply_merge_patch(after, intent), "approximate")

    def patch(self) -> Object:
        original, manager = self._original, self._options.field_manager
        if self.outcome.after is None:
            raise TopoplanError("there is nothing to write")
        patch = make_merge_patch(self.outcome.before, self.outcome.after)
        if self._writer is None or not patch:
            merged: Object = apply_merge_patch(original, patch)
            return merged
        if original is None:
            return self._writer.create(self.outcome.after, manager)
        return self._writer.merge_patch(original, patch, manager)


def _intent(body: Object, options: PatchOptions) -> Object:
    intent = with_encoded_data(filter_intent(body, options))
    # An empty map in a manifest, such as `emptyDir: {}`, can mean something; these cannot.
    metadata = {key: value for key, value in as_map(intent.get("metadata")).items() if value != {}}
    return intent | {"metadata": metadata} if "metadata" in intent else intent


def with_encoded_data(body: Object) -> Object:
    """Fold a Secret's stringData into data, as the server does, so that it is no change."""
    texts = body.get("stringData")
    if body.get("kind") != "Secret" or not isinstance(texts, dict):
        return body
    encoded = {
        key: base64.b64encode(text.encode()).decode() if isinstance(text, str) else text
        for key, text in texts.items()
    }
    rest = {key: value for key, value in body.items() if key != "stringData"}
    return rest | {"data": as_map(body.get("data")) | encoded}


def _without_dropped(stored: Object, previous: Object, intent: Json) -> Object:
    """`stored` less what the previous manifest had and this one lacks."""
    kept = dict(stored)
    for key in previous.keys() & stored.keys():
        wanted = key in as_map(intent)
        if isinstance(previous[key], dict) and isinstance(stored[key], dict):
            kept[key] = _without_dropped(stored[key], previous[key], as_map(intent).get(key))
            wanted = wanted or bool(kept[key])
        if not wanted:
            del kept[key]
    return kept
