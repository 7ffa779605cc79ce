"""Follow the rules of an Argo CD sync."""

from dataclasses import replace
from typing import Final

from diffs.appliers import helm
from diffs.appliers.rules import (
    Handling,
    MetadataKeys,
    Rules,
    Subject,
    absent_from,
    annotation,
    label,
    listed,
)
from diffs.merge.helper import PatchOptions, Takeover
from diffs.merge.managers import APPLICATION_SET_CONTROLLER, ARGO_CD, applies_server_side
from diffs.merge.write import is_from_server
from diffs.model.resource import LAST_APPLIED
from diffs.model.values import Object

_PREFIX: Final = "argocd.argoproj.io/"
HOOK: Final = f"{_PREFIX}hook"
SYNC_OPTIONS: Final = f"{_PREFIX}sync-options"
_TRACKING_ID: Final = f"{_PREFIX}tracking-id"
_INSTANCE: Final = "app.kubernetes.io/instance"
_SYNC_PHASES: Final = frozenset({"PreSync", "Sync", "PostSync"})
_CRD: Final = "CustomResourceDefinition"
_OWN_METADATA: Final[MetadataKeys] = [
    ("annotations", _TRACKING_ID),
    ("annotations", f"{_PREFIX}installation-id"),
    ("annotations", LAST_APPLIED),
]


def _option(name: str, subject: Subject, body: Object | None) -> str | None:
    """Read a sync option. The object's annotation beats the Application's `syncOptions`."""
    for options in (listed(body, SYNC_OPTIONS), subject.applier.sync_options):
        for option in sorted(options):
            if option.startswith(f"{name}="):
                return option.removeprefix(f"{name}=")
    return None


def _hook_phases(body: Object) -> set[str]:
    """Argo CD reads Helm's hook annotation only where its own is missing."""
    return listed(body, HOOK) or listed(body, helm.HOOK) - {"crd-install"}


def _is_server_side(subject: Subject) -> bool:
    chosen = _option("ServerSideApply", subject, subject.manifest)
    if chosen is None and subject.applier.owner is None:  # The Application is not in the input.
        return applies_server_side(subject.stored, subject.applier.field_manager or ARGO_CD)
    return chosen == "true"


def _is_generated(subject: Subject) -> bool:
    """Say whether an ApplicationSet writes the object. That is no sync, so no marker counts."""
    return subject.applier.field_manager == APPLICATION_SET_CONTROLLER


class ArgoCd(Rules):
    tool = "argo-cd"
    name = "Argo CD"
    managers = (ARGO_CD,)
    marker_prefix = _PREFIX

    def handling(self, subject: Subject) -> Handling:
        if _is_generated(subject):
            return Handling()
        if phases := _hook_phases(subject.manifest):
            return self._hook(subject, phases)
        marked = listed(subject.manifest, SYNC_OPTIONS) | listed(subject.stored, SYNC_OPTIONS)
        replaces = (
            "Replace=true" in marked or _option("Replace", subject, subject.manifest) == "true"
        )
        # Argo CD does not read Force from the Application.
        if "Force=true" not in marked:
            return Handling(is_overwritten=replaces)
        if not replaces:
            why = "Argo CD recreates an object that is marked Force=true."
            return Handling(forced=None if _is_server_side(subject) else why)
        if subject.manifest["kind"] in (_CRD, "Namespace"):
            return Handling(is_overwritten=True)
        why = "Argo CD recreates an object with Replace=true and Force=true on every sync."
        return Handling(always_recreated=why)

    def _hook(self, subject: Subject, phases: set[str]) -> Handling:
        manifest, named = subject.manifest, ", ".join(sorted(phases))
        if not (
            phases & _SYNC_PHASES or (not listed(manifest, HOOK) and helm.hook_events(manifest))
        ):
            why = f"A successful Argo CD sync does not apply a {named} hook."
            return Handling(skipped=why, never_created=True, is_hook=True)
        policies = listed(manifest, f"{_PREFIX}hook-delete-policy")
        deletes_old = (
            "BeforeHookCreation" in policies if policies else helm.deletes_old_hook(manifest)
        )
        if subject.stored is not None and not deletes_old:
            return Handling(is_hook=True)
        why = f"Argo CD creates a {named} hook anew on every sync."
        return Handling(is_hook=True, always_recreated=why)

    def why_kept(self, subject: Subject) -> str | None:
        if _is_generated(subject):
            return None
        body = subject.stored or subject.manifest
        if not subject.applier.owner_is_deleted:
            if _hook_phases(body):
                return "Argo CD does not prune a hook."
            marker = "Prune=false" if _option("Prune", subject, body) == "false" else None
        elif _option("Delete", subject, body) == "false":
            marker = "Delete=false"
        else:
            marker = helm.KEEP if helm.has_keep_policy(body) else None
        return marker and f"Argo CD keeps an object that is marked {marker}."

    def why_untracked(self, subject: Subject) -> str | None:
        if subject.manifest["kind"] == _CRD:
            return "Argo CD does not track CustomResourceDefinitions, so it never deletes one."
        return None

    def deletion_note(self, subject: Subject) -> str | None:
        names = ("Prune", "Delete") if subject.applier.owner_is_deleted else ("Prune",)
        for name in names:
            if _option(name, subject, subject.stored or subject.manifest) == "confirm":
                return f"Because of {name}=confirm, Argo CD deletes this once a person confirms."
        return None

    def patch_options(self, subject: Subject, options: PatchOptions) -> PatchOptions:
        takeover = None if _is_server_side(subject) else Takeover(client_side=True)
        return replace(options, force_conflicts=True, takeover=takeover)

    def own_metadata(self, manifest: Object, stored: Object) -> MetadataKeys:
        keys = absent_from(manifest, _OWN_METADATA)
        application = annotation(stored, _TRACKING_ID).partition(":")[0]
        if application == label(stored, _INSTANCE):  # Tracking by annotation and label.
            return keys + absent_from(manifest, [("labels", _INSTANCE)])
        # Tracking by label alone overwrites the manifest's value.
        by_label = not application and is_from_server(stored) and manifest["kind"] != _CRD
        return [*keys, ("labels", _INSTANCE)] if by_label else keys

    def manager_in(self, stored: Object) -> str | None:
        return ARGO_CD if annotation(stored, _TRACKING_ID) else None
