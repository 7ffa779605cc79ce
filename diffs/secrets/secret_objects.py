"""Find the parts of a Secret object to hide, also when a slip in the YAML has moved them."""

from collections.abc import Iterator
from typing import Final

from diffs.model.paths import Path
from diffs.model.resource import LAST_APPLIED, SERVER_METADATA
from diffs.model.values import Json, Object, as_map, dig

# Maps whose values are all secret, in whatever object they are.
_SECRET_MAPS: Final = ("stringData", "secureJsonData")
# A map with none of these keys has nothing to hide.
PART_KEYS: Final = frozenset({"kind", "sops", "patch", *_SECRET_MAPS})
_SOPS_KEYS: Final = frozenset({"mac", "lastmodified"})
_OPEN_FIELDS: Final = frozenset({"apiVersion", "kind", "type", "immutable"})
_METADATA: Final = SERVER_METADATA | {
    *("name", "generateName", "namespace", "ownerReferences", "finalizers", "selfLink"),
    *("deletionTimestamp", "deletionGracePeriodSeconds"),
}
_OBJECT_WITH_DATA: Final = frozenset({"apiVersion", "metadata", "data"})
_KINDS_WITH_DATA: Final = frozenset({"configmap", "environmentconfig", "controllerrevision"})
# Tools that keep a compressed or partial copy of the manifest in an annotation.
COPY_ANNOTATIONS: Final = frozenset(
    {
        LAST_APPLIED,
        "banzaicloud.com/last-applied",
        "kapp.k14s.io/original",
        "kapp.k14s.io/original-diff",
        "objectset.rio.cattle.io/applied",
    }
)


def secret_parts(mapping: Object, path: Path) -> list[tuple[Path, Json]]:
    """List what to hide in the map at `path`, with paths that start at that map."""
    kind = str(mapping.get("kind")).lower()
    keys: set[str] = {key for key in _SECRET_MAPS if key in mapping}
    if "sops" in mapping and not _SOPS_KEYS.isdisjoint(as_map(mapping["sops"])):
        keys.add("sops")
    if "patch" in mapping and dig(mapping, "target", "kind") == "Secret":
        keys.add("patch")
    parts: list[tuple[Path, Json]] = []
    if kind in ("secret", "secrets"):
        # A nested `kind: Secret` is often a reference, whose other fields are harmless.
        is_whole = not path or "metadata" in mapping
        keys.update(key for key in mapping if is_whole or key.lower().endswith("data"))
        keys -= {key for key in _OPEN_FIELDS if not isinstance(mapping.get(key), dict | list)}
        keys.discard("metadata")
        parts += _in_metadata(as_map(mapping.get("metadata")))
    elif mapping.keys() >= _OBJECT_WITH_DATA and (
        kind not in _KINDS_WITH_DATA or "type" in mapping
    ):
        # Without `---`, the kind of the next object overwrites that of a Secret.
        keys.add("data")
    for key in sorted(keys):
        child = mapping[key]
        if isinstance(child, dict):
            parts += (((key, inner), value) for inner, value in child.items())
        else:
            parts.append(((key,), child))
    return parts


def _in_metadata(metadata: Object) -> Iterator[tuple[Path, Json]]:
    for key, child in metadata.items():
        if key in ("labels", "annotations") and isinstance(child, dict):
            has_slipped = "data" in child or "stringData" in child
            for name, value in child.items():
                if has_slipped or name in COPY_ANNOTATIONS or isinstance(value, dict | list):
                    yield ("metadata", key, name), value
        elif key not in _METADATA:
            yield ("metadata", key), child
