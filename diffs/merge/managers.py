"""Find which field manager applied an object, and read and write last-applied."""

from collections import Counter
from collections.abc import Iterable
from typing import Final

import orjson

from diffs.merge.fields.managed import APPLY, UPDATE, entries_of, wrote_by
from diffs.model.resource import LAST_APPLIED
from diffs.model.values import GO_JSON_ESCAPES, Object, as_map, canonical, dig

# The manager of `kubectl apply --server-side`. The server keeps the annotation current for it.
KUBECTL: Final = "kubectl"
# Owns last-applied, so that the annotation survives when kubectl gives up its client-side fields.
LAST_APPLIED_KEEPER: Final = "kubectl-last-applied"
ARGO_CD: Final = "argocd-controller"
APPLICATION_SET_CONTROLLER: Final = "argocd-applicationset-controller"
HELM_RELEASE_NAME: Final = "meta.helm.sh/release-name"
# Appliers that add to an object that someone else submitted.
_CONTROLLERS: Final = (
    LAST_APPLIED_KEEPER,
    "capi-",
    "clusterrole-aggregation-controller",
    "cert-manager-",
    "kube-controller-manager",
    "kube-scheduler",
    "kubelet",
    "apiextensions.crossplane.io/",
)


def detect_field_manager(stored: Iterable[Object]) -> str | None:
    """Find the manager that applied most of these objects, or None if nobody applied any.

    An object counts for the applier that owns most of it. A client-side apply counts for kubectl,
    unless Argo CD or Helm made it.
    """
    votes = Counter(filter(None, map(_main_applier, stored)))
    return min(votes, key=lambda name: (-votes[name], name), default=None)


def _main_applier(body: Object) -> str | None:
    entries = entries_of(body)
    if not entries:
        return KUBECTL if last_applied(body) else None
    sizes: Counter[str] = Counter()
    for entry in entries:
        name, fields = entry.get("manager"), as_map(entry.get("fieldsV1"))
        if owns_annotation(entry, UPDATE):
            name = ARGO_CD if name == ARGO_CD else KUBECTL
        elif not isinstance(name, str) or not (wrote_by(entry, APPLY) or _is_helm_3(entry)):
            continue
        if not name.startswith(_CONTROLLERS) and fields.keys() != {"f:status"}:
            sizes[name] += len(canonical(fields))
    return min(sizes, key=lambda name: (-sizes[name], name), default=None)


def _is_helm_3(entry: Object) -> bool:
    owned = dig(entry, "fieldsV1", "f:metadata", "f:annotations", f"f:{HELM_RELEASE_NAME}")
    return owned is not None and str(entry.get("manager")).startswith("helm")


def applies_server_side(body: Object | None, manager: str) -> bool:
    return any(e.get("manager") == manager and wrote_by(e, APPLY) for e in entries_of(body))


def owns_annotation(entry: Object, operation: str) -> bool:
    """Tell whether an entry owns last-applied. If by an Update, the manager is client-side."""
    owned = dig(entry, "fieldsV1", "f:metadata", "f:annotations", f"f:{LAST_APPLIED}")
    return wrote_by(entry, operation) and owned is not None


def last_applied(body: Object) -> Object | None:
    """Read the manifest that a client-side apply recorded. None if it is missing or broken."""
    text = dig(body, "metadata", "annotations", LAST_APPLIED)
    try:
        manifest = orjson.loads(text) if isinstance(text, str) else None
        # Whatever is too deep to encode is too deep to walk.
        orjson.dumps(manifest)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    return manifest if isinstance(manifest, dict) else None


def encode_last_applied(manifest: Object) -> str:
    """Encode the last-applied annotation as the server does for kubectl, byte for byte."""
    metadata = dict(manifest["metadata"])
    annotations = as_map(metadata.pop("annotations", None))
    if annotations or "annotations" in manifest["metadata"]:
        metadata["annotations"] = {k: v for k, v in annotations.items() if k != LAST_APPLIED}
    text = canonical(manifest | {"metadata": metadata}).decode()
    return text.translate(GO_JSON_ESCAPES) + "\n"
