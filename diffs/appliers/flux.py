"""Follow the rules of Flux's kustomize-controller."""

from dataclasses import replace
from typing import Final

from diffs.appliers.rules import (
    Handling,
    MetadataKeys,
    Rules,
    Subject,
    absent_from,
    annotation,
    label,
)
from diffs.merge.helper import PatchOptions, Takeover
from diffs.merge.managers import KUBECTL
from diffs.merge.ownership import BEFORE_FIRST_APPLY
from diffs.model.applier import IGNORED_BY_FLUX
from diffs.model.values import Object

_PREFIX: Final = "kustomize.toolkit.fluxcd.io/"
_IGNORED: Final = ("reconcile: disabled", "ssa: Ignore")
_OWN_METADATA: Final[MetadataKeys] = [
    ("labels", f"{_PREFIX}name"),
    ("labels", f"{_PREFIX}namespace"),
]


def _marker(bodies: tuple[Object | None, ...], *markers: str) -> str | None:
    """Find the first marker that any body has, as a label or an annotation, in any letter case."""
    for marker in markers:
        key, value = f"{_PREFIX}{marker}".lower().split(": ")
        if any(read(body, key).lower() == value for body in bodies for read in (label, annotation)):
            return f"{_PREFIX}{marker}"
    return None


class Flux(Rules):
    tool = "flux"
    name = "Flux"
    managers = ("kustomize-controller",)
    marker_prefix = _PREFIX

    def handling(self, subject: Subject) -> Handling:
        both = subject.manifest, subject.stored
        if marker := _marker(both, *_IGNORED):
            return Handling(skipped=f"{IGNORED_BY_FLUX} an object that is marked {marker}.")
        if subject.exists and (marker := _marker(both[:1], "ssa: IfNotPresent")):
            return Handling(skipped=f"Flux never updates an object that is marked {marker}.")
        if marker := _marker(both, "force: enabled"):
            return Handling(forced=f"Flux recreates an object that is marked {marker}.")
        if subject.applier.force:
            return Handling(forced="Flux recreates the object, as its Kustomization sets force.")
        return Handling()

    def why_kept(self, subject: Subject) -> str | None:
        marker = _marker((subject.stored or subject.manifest,), "prune: disabled", *_IGNORED)
        return marker and f"Flux keeps an object that is marked {marker}."

    def patch_options(self, subject: Subject, options: PatchOptions) -> PatchOptions:
        merges = _marker((subject.manifest, subject.stored), "ssa: Merge")
        takeover = Takeover(() if merges else (KUBECTL, BEFORE_FIRST_APPLY))
        return replace(options, force_conflicts=True, takeover=takeover)

    def own_metadata(self, manifest: Object, stored: Object) -> MetadataKeys:
        return absent_from(manifest, _OWN_METADATA)

    def manager_in(self, stored: Object) -> str | None:
        return self.managers[0] if label(stored, f"{_PREFIX}name") else None
