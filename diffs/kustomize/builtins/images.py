"""Implements the `images` transformer."""

from functools import lru_cache
from typing import Final

from diffs.kustomize.builtins.selectors import searcher
from diffs.kustomize.config.context import blamed_on
from diffs.kustomize.config.entries import Entry
from diffs.kustomize.config.field_specs import Fields, Specs
from diffs.kustomize.resources.collection import Collection, nodes_of
from diffs.kustomize.resources.nodes import (
    UNTAGGED,
    Map,
    Node,
    Scalar,
    Seq,
    expect,
    put,
    scalar,
    text_of,
)
from diffs.model.values import dig

_TAG_AND_DIGEST: Final = "(:[a-zA-Z0-9_.{}-]*)?(@sha256:[a-zA-Z0-9_.{}-]*)?"


def set_images(objects: Collection, entries: list[Entry], specs: Specs) -> None:
    """Rewrite the images that `entries` match.

    Kustomize finds images twice: in any container list, and by field spec. A field that both
    searches find is rewritten twice, which doubles a `tagSuffix`.
    """
    fields = Fields(specs)
    found: list[tuple[Map, str]] = []

    def collect(body: Map) -> None:
        _container_images(body, found)
        for parent, key in fields(body):
            expect(parent[key], Scalar)
            found.append((parent, key))

    holders = [r for r in objects if nodes_of(r).get("kind") != "CustomResourceDefinition"]
    objects.edit(holders, collect)
    for entry in entries:
        with blamed_on(entry.place):
            objects.budget.spend(len(found) // 4)
            pattern = f"^{entry.text('name')}{_TAG_AND_DIGEST}$"
            matches = lru_cache(maxsize=None)(searcher(pattern, objects.budget))
            for parent, key in found:
                if matches(text_of(parent[key])):
                    put(parent, key, _rewritten(parent[key], entry))
                    objects.budget.spend(len(parent[key]) // 10)


def _container_images(node: Node, found: list[tuple[Map, str]]) -> None:
    for key, child in node.items() if type(node) is Map else enumerate(node):
        if type(child) is Scalar:
            continue
        _container_images(child, found)
        if key in ("containers", "initContainers") and isinstance(child, Seq):
            for container in child:
                expect(container, Map)
                if dig(container, "image") is not None:
                    expect(container["image"], Scalar)
                    found.append((container, "image"))


def _split(image: str) -> tuple[str, str, str]:
    """Split an image into name, tag and digest. A colon before the first slash starts a port."""
    start = max(image.find("/"), 0)
    rest, _, digest = image[start:].partition("@")
    path, _, tag = rest.partition(":")
    return image[:start] + path, tag, digest


def _rewritten(image: Scalar, entry: Entry) -> Scalar:
    name, tag, digest = _split(image)
    new_name, new_tag, new_digest, suffix = settings = [
        entry.text(field) for field in ("newName", "newTag", "digest", "tagSuffix")
    ]
    if new_tag or new_digest:
        tag, digest = new_tag, new_digest
    elif suffix:
        tag, digest = tag + suffix, ""
    text = (new_name or name) + (f":{tag}" if tag else "") + (f"@{digest}" if digest else "")
    first, *others = [setting for setting in reversed(settings) if setting] or [image]
    if text == image and image.place == first.place:
        return image
    return scalar(text, first.place, UNTAGGED, basis=(*others, image))
