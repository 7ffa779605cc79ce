"""Follow Helm's rules, also where Flux's helm-controller runs it."""

from dataclasses import replace
from typing import Final

from diffs.appliers.rules import (
    EVERY_EVENT,
    PLAIN,
    Event,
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
from diffs.merge.managers import HELM_RELEASE_NAME, applies_server_side
from diffs.model.values import Object

HOOK: Final = "helm.sh/hook"
KEEP: Final = "helm.sh/resource-policy: keep"
_CONTROLLER: Final = "helm-controller"
_MANAGED_BY: Final = "app.kubernetes.io/managed-by"
_FLUX_NAME: Final = "helm.toolkit.fluxcd.io/name"
_OWN_METADATA: Final[MetadataKeys] = [
    ("annotations", HELM_RELEASE_NAME),
    ("annotations", "meta.helm.sh/release-namespace"),
    ("labels", _FLUX_NAME),
    ("labels", "helm.toolkit.fluxcd.io/namespace"),
]


def has_keep_policy(body: Object | None) -> bool:
    return annotation(body, "helm.sh/resource-policy").strip().lower() == "keep"


def hook_events(body: Object) -> set[Event]:
    """Find which of install and upgrade run a hook. Tests, rollbacks and deletions are neither."""
    hooks = {hook.lower() for hook in listed(body, HOOK)}
    return {event for event in EVERY_EVENT if hooks & {f"pre-{event}", f"post-{event}"}}


def deletes_old_hook(body: Object) -> bool:
    policies = listed(body, "helm.sh/hook-delete-policy")
    return not policies or "before-hook-creation" in policies


class Helm(Rules):
    tool = "helm"
    name = "Helm"
    managers = ("helm", _CONTROLLER)
    marker_prefix = "helm.sh/"

    def handling(self, subject: Subject) -> Handling:
        hooks = ", ".join(sorted(listed(subject.manifest, HOOK)))
        if not hooks:
            return PLAIN
        events = hook_events(subject.manifest)
        if not events or events.isdisjoint(subject.events()):
            event = " or ".join(sorted(subject.events()))
            why = f"Helm does not run a {hooks} hook on {event}."
            return Handling(skipped=why, never_created=not events, is_hook=True)
        # Under any other policy, a copy that is still stored is in the way.
        if subject.stored is not None and not deletes_old_hook(subject.manifest):
            return Handling(is_hook=True)
        why = f"Helm creates a {hooks} hook anew each time that it runs."
        return Handling(is_hook=True, always_recreated=why)

    def why_kept(self, subject: Subject) -> str | None:
        if listed(subject.manifest, HOOK):
            return "Helm does not delete a hook that leaves the chart."
        # An uninstall reads the release's manifest, and an upgrade reads the stored object.
        stored = None if subject.applier.owner_is_deleted else subject.stored
        if has_keep_policy(stored or subject.manifest):
            return f"Helm keeps an object that is marked {KEEP}."
        return None

    def why_refused(self, subject: Subject) -> str | None:
        is_in_release = subject.applier.prunes and not listed(subject.manifest, HOOK)
        adopts = subject.applier.field_manager == _CONTROLLER
        if is_in_release and not adopts and not annotation(subject.stored, HELM_RELEASE_NAME):
            return (
                "This object exists but belongs to no Helm release, so Helm refuses to install "
                "or upgrade without --take-ownership."
            )
        return None

    def patch_options(self, subject: Subject, options: PatchOptions) -> PatchOptions:
        """A release that Helm 3 installed stays client-side, and overwrites others' fields."""
        manager, stored = options.field_manager, subject.stored
        client_side = bool(annotation(stored, HELM_RELEASE_NAME)) and not applies_server_side(
            stored, manager
        )
        force = options.force_conflicts or client_side or manager == _CONTROLLER
        return replace(options, force_conflicts=force, takeover=Takeover(client_side=client_side))

    def own_metadata(self, manifest: Object, stored: Object) -> MetadataKeys:
        overwritten = [("labels", _MANAGED_BY)] if label(stored, _MANAGED_BY) == "Helm" else []
        return absent_from(manifest, _OWN_METADATA) + overwritten

    def manager_in(self, stored: Object) -> str | None:
        if not annotation(stored, HELM_RELEASE_NAME):
            return None
        return _CONTROLLER if label(stored, _FLUX_NAME) else "helm"
