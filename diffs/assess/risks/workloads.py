"""Report restarted pods, scaling to zero, and fields taken from another field manager."""

from diffs.assess.pods import pod_spec
from diffs.assess.risks.rule import Sentence, is_a
from diffs.model.change import Change
from diffs.model.values import dig
from diffs.model.wording import some_of


def pods_restarted(change: Change) -> Sentence | None:
    rolls = is_a(change, "apps", "Deployment", "StatefulSet", "DaemonSet") or (
        is_a(change, "argoproj.io", "Rollout") and pod_spec(change.after)
    )
    if (
        not rolls
        or change.deletes_object
        or not any(field.path[:2] == ("spec", "template") for field in change.fields)
    ):
        return None
    spec = dig(change.after, "spec")
    if dig(spec, "replicas") == 0:
        return None
    if dig(spec, "paused") is True or dig(spec, "updateStrategy", "type") == "OnDelete":
        return Sentence("Outdates the pods of", "; they restart only once resumed or deleted")
    if dig(spec, "strategy", "type") == "Recreate":
        return Sentence("Restarts the pods of", " all at once")
    return Sentence("Restarts the pods of")


def scaled_to_zero(change: Change) -> Sentence | None:
    was, becomes = (dig(side, "spec", "replicas") for side in (change.before, change.after))
    if change.action == "update" and becomes == 0 and was != 0:
        return Sentence("Scales", " to zero")
    return None


def field_overwritten(change: Change) -> Sentence | None:
    if not change.conflicts:
        return None
    paths = [conflict.path.removeprefix(".") for conflict in change.conflicts]
    managers = sorted({conflict.manager for conflict in change.conflicts})
    if paths == ["spec.replicas"]:
        return Sentence("Overwrites the replica count of", f", set by {some_of(managers)}")
    return Sentence(f"Overwrites {some_of(paths, 2)} of", f", set by {some_of(managers)}")
