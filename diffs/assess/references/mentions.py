"""Give words by which to find the other end of an edited relation in files that are not built.

The objects that name an edited object are found by its name. These are the other relations: by
label, and from the edited object outwards. Only edits that a check could report give any words.
"""

from collections.abc import Iterator
from typing import Final, TypeAlias

from diffs.assess.pods import containers, pod_spec
from diffs.assess.references.graph import references, values_at
from diffs.assess.references.offers import SECRET_MAKERS, parts_of
from diffs.assess.references.selection import pod_labels, replicas
from diffs.model.resource import Address
from diffs.model.values import Object, as_map, dig

Words: TypeAlias = tuple[str, ...]
_BUDGET: Final = "PodDisruptionBudget"


def words_of_other_ends(address: Address, old: Object, new: Object) -> Iterator[Words]:
    """Yield groups of words that such a file has all of. An absent side is empty."""
    if pod_spec(old):
        yield from _of_workload(address, old, new)
    elif address.kind == _BUDGET and new and old.get("spec") != new.get("spec"):
        yield from _selected(address, as_map(dig(new, "spec", "selector")))
    elif address.kind == "Service" and old and new and old.get("spec") != new.get("spec"):
        for side in (old, new):
            yield from _selected(address, {"matchLabels": dig(side, "spec", "selector")})
    elif address.kind == "ClusterRole" and new:
        gained = _lost(*(as_map(dig(side, "metadata", "labels")) for side in (new, old)))
        yield from (("clusterRoleSelectors", key) for key in gained)
    elif address.kind == "ReferenceGrant":
        for entry in values_at(old, "spec.from.*"):
            yield str(dig(entry, "kind")), *_namespace(address)
    elif address.kind == "Gateway" and parts_of("Gateway", old) != parts_of("Gateway", new):
        yield "sectionName", address.name
    if makes := SECRET_MAKERS.get(address[:2]):
        yield from ((made.name,) for made in set(makes(old)) - set(makes(new)) if made.is_owned)
    if old and new:
        yield from _of_rewritten_references(address, old, new)


def _of_workload(address: Address, old: Object, new: Object) -> Iterator[Words]:
    labels = pod_labels(old)
    had, has = (values_at(containers(side), "*.ports.*") for side in (old, new))
    loses_port = any(port not in has for port in had)
    for key, value in (labels if loses_port else _lost(labels, pod_labels(new))).items():
        yield "Service", "selector", key, str(value), *_namespace(address)
    if new and replicas(new) < replicas(old):
        yield "scaleTargetRef", address.name
        yield _BUDGET, *_namespace(address)


def _of_rewritten_references(address: Address, old: Object, new: Object) -> Iterator[Words]:
    was, becomes = ({(r.target, r.part) for r in references(address, s)} for s in (old, new))
    if becomes - was:
        yield from ((target.kind, target.name) for target, _ in was ^ becomes)
    bounds = ("minReplicas", "minReplicaCount")
    if any(dig(old, "spec", key) != dig(new, "spec", key) for key in bounds):
        yield _BUDGET, *_namespace(address)
        yield from ((target.kind, target.name) for target, _ in becomes)


def _selected(address: Address, selector: Object) -> Iterator[Words]:
    labels = as_map(selector.get("matchLabels"))
    words = [*labels, *labels.values(), *values_at(selector, "matchExpressions.*.key")]
    if words:
        yield "containers", *map(str, words), *_namespace(address)


def _lost(old: Object, new: Object) -> Object:
    return {key: value for key, value in old.items() if new.get(key) != value}


def _namespace(address: Address) -> Words:
    return (address.namespace,) if address.namespace and address.namespace != "default" else ()
