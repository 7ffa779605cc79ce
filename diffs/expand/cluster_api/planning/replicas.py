"""Applies the default that a webhook gives `replicas` in a hand-written machine group."""

from collections.abc import Iterator
from dataclasses import replace

from diffs.expand.cluster_api.api.defaults import autoscaler_range, default_replicas
from diffs.expand.cluster_api.api.fields import count
from diffs.expand.cluster_api.api.machines import defaults_to_one_machine
from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic
from diffs.model.fleet import runs_machines
from diffs.model.outcome import Outcome
from diffs.model.resource import Resource
from diffs.model.values import Object, as_map


def with_default_replicas(change: Change) -> Outcome | None:
    """Fill in the count on the side of an update that lacks it. None if there is nothing to do."""
    before, after = change.before, change.after
    if change.action != "update" or not (before and after and defaults_to_one_machine(after)):
        return None
    outcome = Outcome(before, after, change.fidelity)
    match _replicas(before), _replicas(after):
        case int(), None:
            return replace(outcome, after=_with_replicas(after, default_replicas(after, before)))
        case None, int() if not autoscaler_range(before):
            return replace(outcome, before=_with_replicas(before, 1))
    return None


def replica_warnings(manifest: Resource, change: Change) -> Iterator[Diagnostic]:
    """Warn where the edit changes the number of machines in a way that the diff cannot show."""
    before, after = change.before, change.after
    if change.action != "update" or not (before and after):
        return
    was, becomes = _replicas(before), _replicas(after)
    if was is not None and becomes is None and runs_machines(after):
        message = (
            f"Without spec.replicas, the provider's default replaces the count of {was}. That is "
            "usually 1, which deletes the other machines. Keep the field to rule that out."
        )
        yield Diagnostic.about(manifest, "warning", "replicas-defaulted", message)
    elif was != becomes and _replicas(manifest.body) is not None and autoscaler_range(after):
        message = (
            f"The apply sets spec.replicas to {becomes}, whatever count the cluster autoscaler has "
            "chosen. Remove spec.replicas to leave the count to the autoscaler."
        )
        yield Diagnostic.about(manifest, "warning", "autoscaler-overridden", message)


def _replicas(body: Object) -> int | None:
    return count(body, "spec", "replicas")


def _with_replicas(body: Object, replicas: int) -> Object:
    return body | {"spec": as_map(body.get("spec")) | {"replicas": replicas}}
