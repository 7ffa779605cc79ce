"""Find the workloads whose pods a label selector matches."""

from collections.abc import Iterable
from typing import Final, NamedTuple, TypeAlias

from diffs.assess.pods import pod_spec
from diffs.assess.references.graph import is_independent, values_at
from diffs.assess.references.table import REFERRERS, GroupKind
from diffs.assess.references.worlds import Side, Worlds
from diffs.model.resource import Address
from diffs.model.values import Json, Object, as_list, as_map, dig

_KINDS: Final = tuple(kind for kind, needs in REFERRERS.items() if any(n.read for n in needs))
# Controllers add these labels to pods, so no template has them.
_ADDED: Final = frozenset(
    {"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "pod-template-hash"}
    | {"controller-revision-hash", "rollouts-pod-template-hash", "job-name", "controller-uid"}
    | {"batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"}
)
# The field that holds an autoscaler's lower bound, and its default.
_AUTOSCALERS: Final = {
    ("autoscaling", "HorizontalPodAutoscaler"): ("minReplicas", 1),
    ("keda.sh", "ScaledObject"): ("minReplicaCount", 0),
}


class Autoscaler(NamedTuple):
    address: Address
    fewest: int


class Workload(NamedTuple):
    address: Address
    body: Object
    labels: Object


# A label and its value. None stands for every workload.
_Label: TypeAlias = tuple[str, str] | None
# By the id of a body. The two sides share it, since they share most bodies.
_Read: TypeAlias = dict[int, tuple[Workload, list[_Label]]]


def pod_labels(body: Object) -> Object:
    spec = body.get("spec")
    template = dig(spec, "template") or dig(spec, "jobTemplate", "spec", "template") or body
    return as_map(dig(template, "metadata", "labels"))


def matches(selector: Object, labels: Object) -> bool:
    """Evaluate a LabelSelector."""
    wanted = as_map(selector.get("matchLabels")).items()
    return all(labels.get(key) == value or key in _ADDED for key, value in wanted) and all(
        _holds(as_map(term), labels) for term in as_list(selector.get("matchExpressions"))
    )


def _holds(term: Object, labels: Object) -> bool:
    key, operator = str(term.get("key")), term.get("operator")
    if operator in ("In", "NotIn"):
        is_listed = key in labels and labels[key] in as_list(term.get("values"))
        return is_listed if operator == "In" else not is_listed
    return bool((key in labels) == (operator == "Exists"))


def whole_number(value: Json, default: int) -> int:
    return value if type(value) is int else default


def replicas(body: Object) -> int:
    return whole_number(dig(body, "spec", "replicas"), 1)


class Pods:
    """The workloads of one side, indexed by label, a namespace at a time."""

    def __init__(self, side: Side, kinds: Iterable[GroupKind], read: _Read) -> None:
        self._side, self._kinds, self._read = side, tuple(kinds), read
        self._indexes: dict[str | None, dict[_Label, list[Workload]]] = {}
        self._autoscalers: dict[str | None, dict[tuple[str, str], Autoscaler]] = {}

    def selected(self, namespace: str | None, selector: Object) -> list[Workload]:
        index = self._index(namespace)
        pairs = [(k, str(v)) for k, v in as_map(selector.get("matchLabels")).items()]
        lists = [index.get(pair, []) for pair in pairs if pair[0] not in _ADDED]
        fewest = min(lists, key=len, default=index[None])
        return [workload for workload in fewest if matches(selector, workload.labels)]

    def autoscaler(self, workload: Address) -> Autoscaler | None:
        namespace = workload.namespace
        if namespace not in self._autoscalers:
            self._autoscalers[namespace] = {
                (str(target.get("kind", "Deployment")), str(target.get("name"))): Autoscaler(
                    address, whole_number(dig(body, "spec", key), default)
                )
                for kind, (key, default) in _AUTOSCALERS.items()
                for address, body in self._side.of_kind(kind, namespace).items()
                for target in map(as_map, values_at(body, "spec.scaleTargetRef"))
            }
        return self._autoscalers[namespace].get((workload.kind, workload.name))

    def _index(self, namespace: str | None) -> dict[_Label, list[Workload]]:
        if namespace not in self._indexes:
            index = self._indexes[namespace] = {None: []}
            for kind in self._kinds:
                for address, body in self._side.of_kind(kind, namespace).items():
                    if id(body) not in self._read:
                        self._read[id(body)] = _workload(address, body)
                    workload, keys = self._read[id(body)]
                    for key in keys:
                        index.setdefault(key, []).append(workload)
        return self._indexes[namespace]


def _workload(address: Address, body: Object) -> tuple[Workload, list[_Label]]:
    labels = pod_labels(body)
    keys = [None, *((key, str(value)) for key, value in labels.items())]
    return Workload(address, body, labels), keys if is_independent(body) else []


class Selection:
    """The pods of both sides, and the workloads that the edit touches."""

    def __init__(self, worlds: Worlds) -> None:
        self.edited = [
            (address, old, new)
            for address, old, new in worlds.edited()
            if address[:2] in _KINDS or pod_spec(old or new)
        ]
        kinds = dict.fromkeys((*_KINDS, *(address[:2] for address, _, _ in self.edited)))
        read: _Read = {}
        self.before, self.after = Pods(worlds.before, kinds, read), Pods(worlds.after, kinds, read)
