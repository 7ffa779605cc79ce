"""Find the parts of a Secret object to hide, also when a slip in the YAML has moved them."""

from collections.abc import Iterator
from typing import Final

from diffs.model.lazy_regex import lazy
from diffs.model.paths import Path
from diffs.model.resource import LAST_APPLIED, SERVER_METADATA
from diffs.model.values import Json, Object, as_map, dig
from diffs.secrets.values import is_harmless, is_name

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
_SECRET_KIND = lazy(r"secret|cred|token|passw|key|auth|login|cert")
_BUILT_IN_GROUP = lazy(r"[^/]*|[^./]+/.*|.*\.k8s\.io/.*")
_SECRET_TYPE = lazy(r"opaque|[\w.-]+/[\w.-]+")
_BASE64 = lazy(r"(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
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
        keys -= {key for key in _OPEN_FIELDS if _is_one_word(mapping.get(key))}
        keys.discard("metadata")
        parts += _in_metadata(as_map(mapping.get("metadata")))
    elif mapping.keys() >= _OBJECT_WITH_DATA and (
        kind not in _KINDS_WITH_DATA or "type" in mapping
    ):
        if _may_be_secret(mapping, kind):
            keys.add("data")
        else:
            data = as_map(mapping["data"]).items()
            parts += ((("data", key), value) for key, value in data if _is_base64(value))
    elif kind.endswith("secret"):  # An operator copies `spec.data` into a Secret.
        data = as_map(dig(mapping, "spec", "data")).items()
        parts += ((("spec", "data", key), value) for key, value in data if _is_literal(value))
    for key in sorted(keys):
        child = mapping[key]
        if isinstance(child, dict):
            parts += (((key, inner), value) for inner, value in child.items())
        else:
            parts.append(((key,), child))
    return parts


def _may_be_secret(mapping: Object, kind: str) -> bool:
    """Tell a custom kind with settings in `data` from one that holds secrets, or from a slip.

    Without `---`, the next object overwrites a Secret's kind, and adds its own fields.
    """
    return bool(
        "spec" in mapping
        or _SECRET_KIND.search(kind)
        or _BUILT_IN_GROUP.fullmatch(str(mapping["apiVersion"]))
        or _SECRET_TYPE.fullmatch(str(mapping.get("type")).lower())
    )


def _is_base64(value: Json) -> bool:
    return isinstance(value, str) and bool(_BASE64.fullmatch(value)) and not is_name(value)


def _is_literal(value: Json) -> bool:
    return type(value) in (str, int) and not is_harmless(str(value))


def _is_one_word(value: Json) -> bool:
    """An indented line without `: ` continues the value above it."""
    return not isinstance(value, dict | list) and " " not in str(value)


def _in_metadata(metadata: Object) -> Iterator[tuple[Path, Json]]:
    for key, child in metadata.items():
        if key in ("labels", "annotations") and isinstance(child, dict):
            has_slipped = "data" in child or "stringData" in child
            for name, value in child.items():
                if has_slipped or name in COPY_ANNOTATIONS or isinstance(value, dict | list):
                    yield ("metadata", key, name), value
        elif key not in _METADATA:
            yield ("metadata", key), child
