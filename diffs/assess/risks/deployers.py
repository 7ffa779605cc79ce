"""Report a Flux or Argo CD object that takes what it deployed with it."""

from collections.abc import Iterator
from functools import partial
from typing import Final

from diffs.assess.risks.protections import has_resources_finalizer, prunes_when_deleted
from diffs.assess.risks.rule import ChangeRule, Sentence, is_a
from diffs.model.change import Change
from diffs.model.review import LEVELS, Level
from diffs.model.values import Json, Object, as_map, dig

_HELM: Final = "helm.toolkit.fluxcd.io", "HelmRelease"
_EVERYTHING: Final = " and every deployed object, also those that this plan does not list. "


def deployment_deleted(change: Change) -> Sentence | None:
    if change.action != "delete":
        return None
    spec = as_map(dig(change.before, "spec"))
    if is_a(change, "argoproj.io", "Application") and has_resources_finalizer(change.before):
        advice = "remove the resources finalizer"
    elif is_a(change, "argoproj.io", "ApplicationSet"):
        keeps = dig(spec, "syncPolicy", "preserveResourcesOnDeletion") is True
        if keeps and not has_resources_finalizer(spec.get("template")):
            return None
        advice = "set preserveResourcesOnDeletion"
    elif spec.get("suspend") is True:
        return None
    elif is_a(change, *_HELM):
        advice = "suspend it"
    elif is_a(change, "kustomize.toolkit.fluxcd.io", "Kustomization") and prunes_when_deleted(spec):
        advice = "set deletionPolicy: Orphan"
    else:
        return None
    return Sentence("Deletes", f"{_EVERYTHING}To keep those objects, {advice} first", "")


def cascade_rules(changes: list[Change], losses: dict[str, Level]) -> Iterator[ChangeRule]:
    """Rate a deleted Application or ApplicationSet as high as the worst loss that it causes."""
    deleted = {change.address: change for change in changes if change.deletes_object}
    for level in LEVELS[: LEVELS.index("medium")]:
        causes: set[str] = set()
        for address in (address for address, own in losses.items() if own == level):
            above = deleted[address].applied_by
            while above in deleted and above not in causes:
                causes.add(above)
                above = deleted[above].applied_by
        if causes:
            check = partial(_cascade, causes)
            yield ChangeRule("deployed-objects-deleted", level, check, only_if_unmentioned=True)


def _cascade(causes: set[str], change: Change) -> Sentence | None:
    if change.address in causes and is_a(change, "argoproj.io", "Application", "ApplicationSet"):
        return Sentence("Deletes", ", and with that the deployed objects")
    return None


def release_reinstalled(change: Change) -> Sentence | None:
    if change.action != "update" or not is_a(change, *_HELM):
        return None
    old, new = (_identity(change, side) for side in (change.before, change.after))
    changed = next((what for what in old if old[what] != new[what]), None)
    if changed is None or dig(change.after, "spec", "suspend") is True:
        return None
    return Sentence(
        "Uninstalls",
        f" and installs it again, because its {changed} changes: its objects and their data are "
        "deleted. Keep the old value, or move the data first",
        "Name" if changed != "chart" else "chart",
    )


def _identity(change: Change, body: Object | None) -> dict[str, Json]:
    """Give what helm-controller tells releases apart by."""
    spec = as_map(dig(body, "spec"))
    target = spec.get("targetNamespace")
    chart = dig(spec, "chart", "spec", "chart")
    is_comparable = all(
        dig(side, "spec", "chart", "spec", "sourceRef", "kind") == "HelmRepository"
        for side in (change.before, change.after)
    )
    return {
        "target namespace": target or change.namespace,
        "release name": spec.get("releaseName")
        or "-".join(map(str, filter(None, (target, change.name)))),
        "storage namespace": spec.get("storageNamespace") or change.namespace,
        # In any other source, the field is a path, which does not tell the chart's name.
        "chart": chart if is_comparable else None,
    }
