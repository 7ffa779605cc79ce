"""Report a CRD, XRD or Crossplane package whose new version takes something away."""

from collections.abc import Iterator
from typing import Final

from diffs.assess.risks.rule import Sentence, is_a
from diffs.model.change import Change
from diffs.model.values import Json, Object, as_list, as_map, dig
from diffs.model.wording import some_of

_KINDS: Final = ("CustomResourceDefinition", "CompositeResourceDefinition")
# Controllers write the status again, and the API server keeps the rest whatever the schema says.
_NOT_LOST: Final = ("status", "metadata", "apiVersion", "kind")
# Kubernetes put this field in its claim type by mistake, and it left every CRD that embeds one.
_NEVER_USED: Final = "volumeClaimTemplate.spec.resources.claims"


def version_removed(change: Change) -> Sentence | None:
    old, new = _served(change)
    if lost := [name for name in old if name not in new]:
        return Sentence(
            f"Stops serving {some_of(lost)} of",
            ": its clients fail, and objects stored in it can become unreadable. "
            "Migrate the manifests and the stored objects first",
            "versions",
        )
    return None


def field_removed(change: Change) -> Sentence | None:
    old, new = _served(change)
    pairs = [(version, new[name]) for name, version in old.items() if name in new]
    if dig(change.after, "spec", "conversion", "strategy") != "Webhook":
        # Without a webhook, an object is written in the new storage version as it is.
        stored = ([v for v in side.values() if v.get("storage") is True] for side in (old, new))
        pairs += zip(*stored, strict=False)
    schemas = ([dig(version, "schema", "openAPIV3Schema") for version in pair] for pair in pairs)
    paths = (path for pair in schemas for path in _lost_fields(*pair))
    if lost := list(dict.fromkeys(p for p in paths if not p.endswith(_NEVER_USED))):
        return Sentence(
            f"Removes {some_of(lost)} from the schema of",
            ": stored objects lose the value. Keep the field until no object sets it",
            lost[0].rpartition(".")[2].removesuffix("[*]"),
        )
    return None


def package_changed(change: Change) -> Sentence | None:
    if change.action != "update" or not is_a(
        change, "pkg.crossplane.io", "Provider", "Configuration", "Function"
    ):
        return None
    if dig(change.before, "spec", "package") == dig(change.after, "spec", "package"):
        return None
    effect = "does not show what the new version does to the resources that depend on it"
    if change.kind == "Configuration":
        effect = "shows the effect only on composites in the input or the baseline, if it could "
        effect += "read both versions"
    ending = f". This plan {effect}: read its release notes"
    return Sentence("Changes the package of", ending, "spec.package")


def _served(change: Change) -> tuple[dict[str, Object], dict[str, Object]]:
    """Give the served versions of an updated definition by name, before and after."""
    if change.action != "update" or change.kind not in _KINDS:
        return {}, {}
    old, new = (
        {
            str(version.get("name")): version
            for version in map(as_map, as_list(dig(side, "spec", "versions")))
            if version.get("served") is True
        }
        for side in (change.before, change.after)
    )
    return old, new


def _lost_fields(old: Json, new: Json, path: str = "") -> Iterator[str]:
    if old == new or not (isinstance(old, dict) and isinstance(new, dict)):
        return
    if path and old.get("properties") and new.get("type") not in ("object", None):
        yield f"the fields of {path}"
        return
    kept, others = as_map(new.get("properties")), new.get("additionalProperties")
    keeps_unknown = new.get("x-kubernetes-preserve-unknown-fields") is True
    for name, schema in as_map(old.get("properties")).items():
        below = f"{path}.{name}" if path else name
        if name in _NOT_LOST and (not path or (name == "status" and "spec" in kept)):
            continue
        if name in kept or others:
            yield from _lost_fields(schema, kept.get(name, others), below)
        elif not keeps_unknown:
            yield below
    for key in ("items", "additionalProperties"):
        yield from _lost_fields(old.get(key), new.get(key), f"{path}[*]")
    took_any = old.get("x-kubernetes-preserve-unknown-fields") or old.get("additionalProperties")
    # A schema that spells out what was free-form is taken to cover the fields that are in use.
    if took_any and not (keeps_unknown or others or kept) and new.get("type") == "object":
        yield f"the fields of {path or 'the object'}"
