"""Reads a Composition's patches, and validates them as Crossplane does."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from diffs.expand.crossplane.patching import transforms
from diffs.expand.crossplane.patching.merging import POLICIES, MergePolicy
from diffs.expand.crossplane.patching.patch import Patch
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.errors import PatchError
from diffs.load.excerpt import Excerpt
from diffs.model.values import Object

# What each type of patch under a resource reads and writes.
RESOURCE_PATCHES: Final = {
    "FromCompositeFieldPath": ("composite", "resource"),
    "CombineFromComposite": ("composite", "resource"),
    "ToCompositeFieldPath": ("resource", "composite"),
    "CombineToComposite": ("resource", "composite"),
    "FromEnvironmentFieldPath": ("environment", "resource"),
    "CombineFromEnvironment": ("environment", "resource"),
    "ToEnvironmentFieldPath": ("resource", "environment"),
    "CombineToEnvironment": ("resource", "environment"),
}
ENVIRONMENT_PATCHES: Final = {
    "FromCompositeFieldPath": ("composite", "environment"),
    "CombineFromComposite": ("composite", "environment"),
    "ToEnvironmentFieldPath": ("composite", "environment"),
    "ToCompositeFieldPath": ("environment", "composite"),
    "CombineToComposite": ("environment", "composite"),
    "FromEnvironmentFieldPath": ("environment", "composite"),
}
# What one patch costs in the budget's units. PatchSets can multiply the number of patches.
_PATCH_COST: Final = 1_000

_TRANSFORM: Final = {
    "type": str,
    "math": {"type": str, "multiply": int, "clampMin": int, "clampMax": int},
    "map": dict,
    "match": {
        "patterns": [{"type": str, "literal": str, "regexp": str, "result": object}],
        "fallbackValue": object,
        "fallbackTo": str,
    },
    "string": {
        "type": str,
        "fmt": str,
        "convert": str,
        "trim": str,
        "regexp": {"match": str, "group": int},
        "join": {"separator": str},
        "replace": {"search": str, "replace": str},
    },
    "convert": {"toType": str, "format": str},
}
_POLICY: Final = {"fromFieldPath": str, "toFieldPath": str}
_PATCH: Final = {
    "type": str,
    "fromFieldPath": str,
    "toFieldPath": str,
    "patchSetName": str,
    "combine": {"variables": [{"fromFieldPath": str}], "strategy": str, "string": {"fmt": str}},
    "transforms": [_TRANSFORM],
    "policy": _POLICY,
}
_LEGACY_PATCH: Final = _PATCH | {
    "policy": _POLICY | {"mergeOptions": {"keepMapValues": bool, "appendSlice": bool}}
}


class PatchReader:
    """Reads the patches of one function input, or of one legacy Composition."""

    def __init__(self, holder: Excerpt, legacy: bool, budget: CompositionBudget) -> None:
        self._legacy, self._budget = legacy, budget
        self._sets: dict[str, list[Patch]] = {}
        for entry in holder["patchSets"]:
            name = entry.value.get("name")
            if not name:
                raise entry.error("a PatchSet needs a name")
            label = f'PatchSet "{name}"'
            self._sets[name] = list(self._each(entry, label, RESOURCE_PATCHES, {}))

    def of_resource(self, resource: Excerpt, name: str) -> tuple[Patch, ...]:
        """Inlines PatchSets. Indexes count after inlining, as in Crossplane's own messages."""
        patches = self._each(resource, f'resource "{name}"', RESOURCE_PATCHES, self._sets)
        return _named(patches, name)

    def of_environment(self, holder: Excerpt, name: str = "environment") -> tuple[Patch, ...]:
        return _named(self._each(holder, name, ENVIRONMENT_PATCHES, {}), name)

    def _each(
        self,
        holder: Excerpt,
        label: str,
        types: dict[str, tuple[str, str]],
        sets: dict[str, list[Patch]],
    ) -> Iterator[Patch]:
        count = 0
        for written in holder["patches"]:
            place = f"{label}, patch at index {count}"
            written.check(_LEGACY_PATCH if self._legacy else _PATCH, not self._legacy, place)
            name = written.value.get("patchSetName")
            if written.value.get("type") != "PatchSet":
                try:
                    patches = [self._read(written, types)]
                except PatchError as error:
                    raise written.error(f"{place}: {error}") from None
            elif name in sets:
                patches = [replace(patch, name=f" (PatchSet {name})") for patch in sets[name]]
            else:
                raise written.error(f"{place}: no PatchSet named {name!r} can be used here")
            count += len(patches)
            self._budget.spend(_PATCH_COST * len(patches))
            yield from patches

    def _read(self, written: Excerpt, types: dict[str, tuple[str, str]]) -> Patch:
        spec = written.value
        kind = spec.get("type") or "FromCompositeFieldPath"
        if kind not in types:
            raise PatchError(f"{kind} is not a patch type that can be used here")
        is_combine = kind.startswith("Combine")
        needed = "toFieldPath" if is_combine else "fromFieldPath"
        if not spec.get(needed):
            raise PatchError(f"{needed} is required for type {kind}")
        sources, layout = _combine(spec) if is_combine else ((spec["fromFieldPath"],), None)
        policy = spec.get("policy") or {}
        if (policy.get("fromFieldPath") or "Optional") not in ("Optional", "Required"):
            raise PatchError("policy.fromFieldPath must be Optional or Required")
        return Patch(
            type=kind,
            sources=sources,
            target=spec.get("toFieldPath") or sources[0],
            combine=layout,
            transforms=tuple(self._transforms(spec)),
            required=policy.get("fromFieldPath") == "Required",
            merge=self._merge(policy),
            legacy=self._legacy,
            locate=written.cause,
            name="",
        )

    def _transforms(self, spec: Object) -> Iterator[Object]:
        for index, written in enumerate(spec.get("transforms") or ()):
            self._budget.check_clock()
            transform = transforms.with_legacy_defaults(written) if self._legacy else written
            try:
                transforms.validate(transform, self._legacy)
            except PatchError as error:
                raise PatchError(f"transform at index {index}: {error}") from None
            yield transform

    def _merge(self, policy: Object) -> MergePolicy | None:
        if self._legacy:
            options = policy.get("mergeOptions")
            if options is None:
                return None
            return MergePolicy(bool(options.get("keepMapValues")), bool(options.get("appendSlice")))
        name = policy.get("toFieldPath") or "Replace"
        if name not in POLICIES:
            raise PatchError(f"policy.toFieldPath must be one of {', '.join(POLICIES)}")
        return POLICIES[name]


def _named(patches: Iterator[Patch], holder: str) -> tuple[Patch, ...]:
    return tuple(
        replace(patch, name=f"{holder}.patches[{index}]{patch.name}")
        for index, patch in enumerate(patches)
    )


def _combine(spec: Object) -> tuple[tuple[str, ...], str]:
    combine = spec.get("combine") or {}
    if combine.get("strategy") != "string" or combine.get("string") is None:
        raise PatchError("combine needs `strategy: string` and `string.fmt`")
    sources = tuple(variable.get("fromFieldPath") for variable in combine.get("variables") or ())
    if not sources or not all(sources):
        raise PatchError("combine needs at least one variable, each with a fromFieldPath")
    return sources, combine["string"].get("fmt") or ""
