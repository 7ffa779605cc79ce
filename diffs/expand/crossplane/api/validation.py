"""Checks XRDs and Compositions against the validation rules in Crossplane's own CRDs."""

from collections.abc import Iterator
from typing import Final

from diffs.expand.crossplane.api.xrd import LEGACY, CompositeDefinition
from diffs.merge.problem import Problem, duplicate, invalid, unsupported
from diffs.model.resource import Resource
from diffs.model.values import Object, as_list, dig, same

_MODERN_SCOPES: Final = ("Namespaced", "Cluster")
_LEGACY_FEATURES: Final = {"claimNames": "claims", "connectionSecretKeys": "connection secrets"}


def _xrd_problems(new: Object, old: Object | None) -> Iterator[Problem]:
    is_v2 = new["apiVersion"].endswith("/v2")
    scope = CompositeDefinition.of(Resource(new)).scope
    old_scope = CompositeDefinition.of(Resource(old)).scope if old else None
    if old and not dig(new, "spec", "scope") and not dig(old, "spec", "scope"):
        scope = str(old_scope)  # The stored default stays, even if the API version changes.
    allowed = _MODERN_SCOPES if is_v2 else (LEGACY, *_MODERN_SCOPES)
    if scope != old_scope and scope not in allowed:
        yield unsupported(scope, allowed, "spec", "scope")
    elif old and scope != old_scope:
        yield invalid("Value is immutable", "spec", "scope")
    for field, feature in _LEGACY_FEATURES.items():
        if dig(new, "spec", field) is not None and (is_v2 or scope != LEGACY):
            yield invalid(f"only a v1 XRD with scope {LEGACY} supports {feature}", "spec", field)
    for field in ("names", "claimNames"):
        for form in ("plural", "singular"):
            name = dig(new, "spec", field, form)
            if isinstance(name, str) and name != name.lower():
                yield invalid("the name must be lowercase", "spec", field, form)
    yield from _immutable(new, old, "group", "names", "claimNames", "enforcedCompositionRef")


def _composition_problems(new: Object, old: Object | None) -> Iterator[Problem]:
    yield from _immutable(new, old, "compositeTypeRef")
    seen = set()
    for index, step in enumerate(as_list(dig(new, "spec", "pipeline"))):
        if isinstance(name := dig(step, "step"), str):
            if name in seen:
                yield duplicate(name, "spec", "pipeline", index, "step")
            seen.add(name)


def _immutable(new: Object, old: Object | None, *fields: str) -> Iterator[Problem]:
    """Imitates the rule `self == oldSelf`, which allows a field to be added or removed."""
    for field in fields:
        before, after = dig(old, "spec", field), dig(new, "spec", field)
        if before is not None and after is not None and not same(before, after):
            yield invalid("Value is immutable", "spec", field)


VALIDATORS: Final = {
    "CompositeResourceDefinition": _xrd_problems,
    "Composition": _composition_problems,
}
