"""Plans a manifest that sets `replicas` on a workload whose count an autoscaler controls."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Final

from diffs.merge.write import is_from_server
from diffs.model.baseline import Store
from diffs.model.outcome import Notice, Outcome
from diffs.model.resource import Resource
from diffs.model.values import Json, Object, as_map, dig

# By group and kind: the fields that hold the bounds, and the default of the lower one.
_AUTOSCALERS: Final = {
    ("autoscaling", "HorizontalPodAutoscaler"): ("minReplicas", "maxReplicas", 1),
    ("keda.sh", "ScaledObject"): ("minReplicaCount", "maxReplicaCount", 0),
}
_Target = tuple[str | None, str, str]


class Autoscalers:
    """The autoscalers in a plan's files. `earlier` holds the base and the snapshot."""

    def __init__(self, submitted: Store, *earlier: Store | None) -> None:
        self._submitted = submitted
        self._earlier = [store for store in earlier if store is not None]

    @cached_property
    def _running(self) -> dict[_Target, Resource]:
        return _by_target(*self._earlier)

    @cached_property
    def _wanted(self) -> dict[_Target, Resource]:
        return _by_target(self._submitted)

    def outcome(
        self, resource: Resource, stored: Object | None, apply: Callable[[Object | None], Outcome]
    ) -> Outcome:
        """Run `apply` on the stored object, and warn if that overwrites an autoscaler's count."""
        count = _replicas(resource.body)
        target = resource.namespace, resource.kind, resource.name
        if stored is not None and count is None and _replicas(stored) == 1:
            return self._dropped(resource, target, stored, apply)
        if stored is None or type(count) is not int:
            return apply(stored)
        is_observed = is_from_server(stored)
        # A live cluster is not listed, so a submitted autoscaler is taken to be running there.
        autoscaler = self._running.get(target) or (is_observed and self._wanted.get(target))
        if not autoscaler:
            return apply(stored)
        earlier = _replicas(stored) if is_observed else self._written_count(resource)
        outcome = apply(stored) if earlier is not None else _from_unknown(stored, count, apply)
        is_conflict = any(conflict.path == ".spec.replicas" for conflict in outcome.conflicts)
        if earlier == count or outcome.error or is_conflict:
            return outcome
        notice = Notice("warning", "autoscaler-overridden", self._warning(autoscaler, count))
        return replace(outcome, notices=(*outcome.notices, notice))

    def _dropped(
        self,
        resource: Resource,
        target: _Target,
        stored: Object,
        apply: Callable[[Object], Outcome],
    ) -> Outcome:
        """Plan the removal of `replicas: 1`. Files do not show the count that it may reset."""
        autoscaler = self._running.get(target)
        if not autoscaler or is_from_server(stored) or self._written_count(resource) != 1:
            return apply(stored)
        message = (
            f"Without spec.replicas, a client-side apply sets the count to 1 once, whatever "
            f"{autoscaler.kind} {autoscaler.name} has chosen. A server-side apply keeps a count "
            "that the autoscaler has changed. Plan with --live to see which holds."
        )
        outcome = _from_unknown(stored, 1, apply)
        notice = Notice("warning", "autoscaler-overridden", message)
        return replace(outcome, notices=(*outcome.notices, notice))

    def _written_count(self, resource: Resource) -> Json:
        found = (store.get(resource.address) for store in reversed(self._earlier))
        return next((_replicas(earlier.body) for earlier in found if earlier), None)

    def _warning(self, autoscaler: Resource, count: int) -> str:
        low, high, default = _AUTOSCALERS[autoscaler.group, autoscaler.kind]
        spec = as_map(autoscaler.body.get("spec"))
        bounds = f"at least {spec.get(low, default)}"
        if high in spec:
            bounds += f", at most {spec[high]}"
        advice = (
            "Remove spec.replicas to leave the count to the autoscaler."
            if autoscaler.address in self._submitted
            else "Check that this is enough for the current load."
        )
        return (
            f"The apply sets spec.replicas to {count}, whatever count {autoscaler.kind} "
            f"{autoscaler.name} has chosen ({bounds}). {advice}"
        )


def _from_unknown(stored: Object, count: int, apply: Callable[[Object], Outcome]) -> Outcome:
    """Files do not show the autoscaler's count. Assume that it differs, and leave it out."""
    outcome = apply(stored | {"spec": as_map(stored.get("spec")) | {"replicas": count + 1}})
    before = outcome.before or {}
    spec = {key: value for key, value in as_map(before.get("spec")).items() if key != "replicas"}
    return replace(outcome, before=before | {"spec": spec})


def _by_target(*stores: Store) -> dict[_Target, Resource]:
    found = {}
    for store in stores:
        for autoscaler in (r for group, kind in _AUTOSCALERS for r in store.of_kind(group, kind)):
            target = as_map(dig(autoscaler.body, "spec", "scaleTargetRef"))
            kind = target.get("kind", "Deployment")  # KEDA's default.
            found[autoscaler.namespace, str(kind), str(target.get("name"))] = autoscaler
    return found


def _replicas(body: Object) -> Json:
    return dig(body, "spec", "replicas")
