"""`buildMetadata`: annotations that tell where an object came from and what transformed it."""

import posixpath
from typing import Final

from diffs.kustomize.config.entries import Entry
from diffs.kustomize.resources.collection import Collection, nodes_of
from diffs.kustomize.resources.identity import (
    BUILD_ANNOTATIONS,
    annotate,
    annotation,
    child_map,
    meta_map,
    set_meta_map,
)
from diffs.kustomize.resources.nodes import Map, scalar
from diffs.model.values import Object

ORIGIN: Final = "config.kubernetes.io/origin"
_TRANSFORMATIONS: Final = "alpha.config.kubernetes.io/transformations"


def _dump(value: object) -> str:
    import yaml  # Slow to import.

    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=1 << 20)


def configured_by(file: str, kind: str, metadata: Entry | None = None) -> Object:
    named = {key: str(metadata.text(key)) for key in ("name", "namespace")} if metadata else {}
    plugin = {"apiVersion": "builtin", "kind": str(kind)} | {k: v for k, v in named.items() if v}
    return {"configuredIn": posixpath.normpath(file), "configuredBy": plugin}


class BuildMetadata:
    def __init__(self, kustomization: Entry) -> None:
        self._options = {str(option): option for option in kustomization.texts("buildMetadata")}

    def note_origin(self, body: Map, origin: Object) -> None:
        if self._options:
            annotate(body, ORIGIN, _dump(origin))

    def note_transformer(self, objects: Collection, origin: Object) -> None:
        if not self._options:
            return
        text = _dump([origin])
        for body in map(nodes_of, objects):
            set_meta_map(body, "annotations", meta_map(body, "annotations"))
            if not annotation(body, ORIGIN):
                self.note_origin(body, origin)
            elif "transformerAnnotations" in self._options:
                annotate(body, _TRANSFORMATIONS, annotation(body, _TRANSFORMATIONS) + text)
                objects.budget.spend(len(annotation(body, _TRANSFORMATIONS)) // 100)

    def finish(self, body: Map) -> None:
        """Also removes the build's own annotations, and makes the others strings."""
        if option := self._options.get("managedByLabel"):
            labels = child_map(child_map(body, "metadata"), "labels")
            labels["app.kubernetes.io/managed-by"] = scalar("kustomize-v5.8.1", option.place)
        kept = meta_map(body, "annotations", without=BUILD_ANNOTATIONS)
        for key, name in ((ORIGIN, "origin"), (_TRANSFORMATIONS, "transformer")):
            if f"{name}Annotations" not in self._options:
                kept.pop(key, None)
        set_meta_map(body, "annotations", kept)
