"""Guesses whether a custom kind has namespaces, when neither a CRD nor a cluster says."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Final

from diffs.expand.world import GroupKind
from diffs.model.diagnostic import Diagnostic
from diffs.model.producers import role_of
from diffs.model.resource import Resource
from diffs.planning.expanders import EXPANDERS
from diffs.planning.request import PlanInputs

_CLUSTER_SCOPED_GROUPS: Final = frozenset(
    {"constraints.gatekeeper.sh", "karpenter.sh", "karpenter.k8s.aws"}
).union(*(info.cluster_scoped_groups for info in EXPANDERS))
_CLUSTER_SCOPED_KINDS: Final = frozenset(
    {"ClusterIssuer", "ClusterPolicy", "ClusterSecretStore", "ClusterExternalSecret"}
    | {"GatewayClass", "VolumeSnapshotClass", "ConstraintTemplate", "ClusterCleanupPolicy"}
    | {"CiliumClusterwideNetworkPolicy", "GlobalNetworkPolicy", "IngressClassParams"}
    | {"ClusterWorkflowTemplate", "ClusterAnalysisTemplate", "ClusterQueue", "ResourceFlavor"}
    | {"ClusterTriggerAuthentication", "AWSClusterRoleIdentity", "AWSClusterStaticIdentity"}
    | {"AWSClusterControllerIdentity"}
)
_ADVICE: Final = "To be sure, add its CRD to the input or plan with --live."


class ScopeGuesser:
    def __init__(self, inputs: PlanInputs) -> None:
        self._inputs = inputs
        # The kinds that were asked about, and whose scope is a guess (False) or unknown (None).
        self._unsure: dict[GroupKind, bool | None] = {}

    def is_namespaced(self, group: str, kind: str) -> bool | None:
        sides = [side.get((group, kind), []) for side in self._sides]
        # The API server returned these objects, so they show the scope for certain.
        if stored := [r for r in sides[-1] if "uid" in r.metadata or role_of(r.annotations)]:
            return bool(stored[-1].namespace)
        if group in _CLUSTER_SCOPED_GROUPS or kind in _CLUSTER_SCOPED_KINDS:
            return False
        written = [resource for side in sides for resource in side]
        is_cluster_scoped = (
            bool(written)
            and any(info.looks_cluster_scoped(written) for info in EXPANDERS)
            and not any(map(_repeats_a_name, sides))
        )
        guess = self._unsure[group, kind] = False if is_cluster_scoped else None
        return guess

    def diagnostics(self, default: str) -> Iterator[Diagnostic]:
        """Names the objects that change namespace, since their verdict depends on the scope."""
        for key, guess in list(self._unsure.items()):
            desired, base, current = (side.get(key, []) for side in self._sides)
            earlier = {(r.name, r.namespace or default) for r in current or base}
            left = dict(sorted(earlier - {(r.name, r.namespace or default) for r in desired}))
            for resource in desired:
                name, namespace = resource.name, resource.namespace or default
                if name in left and (name, namespace) not in earlier:
                    yield _moved(resource, left[name], namespace, guess)

    @cached_property
    def _sides(self) -> list[dict[GroupKind, list[Resource]]]:
        """The objects of the input, the base and the snapshot, by kind."""
        sides = []
        for side in (self._inputs.desired, self._inputs.base, self._inputs.current):
            by_kind = defaultdict(list)
            for resource in side.resources if side else ():
                by_kind[resource.group, resource.kind].append(resource)
            sides.append(dict(by_kind))
        return sides


def _repeats_a_name(resources: Sequence[Resource]) -> bool:
    return len({r.name for r in resources}) < len({(r.name, r.namespace) for r in resources})


def _moved(resource: Resource, old: str, new: str, guess: bool | None) -> Diagnostic:
    move = f"The namespace changes from {old} to {new}"
    file, line = resource.origin.file, resource.origin.line
    if guess is None:
        message = (
            f"{move}, so the plan shows a new object. If {resource.kind} is cluster-scoped, "
            f"nothing is created or deleted. {_ADVICE}"
        )
        address = resource.address._replace(namespace=new)
        return Diagnostic("note", "assumed-scope", message, str(address), file, line)
    message = (
        f"{move}. The plan ignores that, since {resource.kind} appears to be cluster-scoped. "
        f"{_ADVICE}"
    )
    address = resource.address._replace(namespace=None)
    return Diagnostic("warning", "assumed-scope", message, str(address), file, line)
