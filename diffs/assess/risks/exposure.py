"""Report workloads that gain privileges on their node, or are newly exposed to traffic."""

from collections.abc import Callable, Iterator
from typing import Final

from diffs.assess.pods import containers, pod_spec
from diffs.assess.risks.rule import Sentence, is_a
from diffs.model.change import Change
from diffs.model.values import Object, as_list, as_map, dig
from diffs.model.wording import some_of

_HOST_ACCESS: Final = {
    "hostNetwork": "the host's network",
    "hostPID": "the host's processes",
    "hostIPC": "the host's shared memory",
}


def privileged(change: Change) -> Sentence | None:
    if not pod_spec(change.after):
        return None
    gained = _gained(change, _powers)
    if change.before and change.after and _never_root(change.before) > _never_root(change.after):
        gained.append("the right to run as root")
    return Sentence("Gives", f" {some_of(gained)}") if gained else None


def exposed(change: Change) -> Sentence | None:
    if change.action == "delete" and is_a(change, "networking.k8s.io", "NetworkPolicy"):
        return Sentence("Deletes", ", which can leave the selected pods open to all traffic")
    gained = _gained(change, _entrances)
    ranges = [
        dig(side, "spec", "loadBalancerSourceRanges") for side in (change.before, change.after)
    ]
    if ranges[0] and not ranges[1] and dig(change.after, "spec", "type") == "LoadBalancer":
        gained.append("a load balancer open to every address")
    return Sentence("Exposes", f" through {some_of(gained)}") if gained else None


def _gained(change: Change, traits: Callable[[Object], Iterator[str]]) -> list[str]:
    if change.after is None or not change.has_spec_changes:
        return []
    had = set(traits(change.before or {}))
    return [trait for trait in dict.fromkeys(traits(change.after)) if trait not in had]


def _powers(body: Object) -> Iterator[str]:
    spec = pod_spec(body)
    yield from (words for key, words in _HOST_ACCESS.items() if spec.get(key) is True)
    for volume in as_list(spec.get("volumes")):
        if path := dig(volume, "hostPath", "path"):
            yield f"the host path {path}"
    for container in containers(body):
        context = as_map(spec.get("securityContext")) | as_map(container.get("securityContext"))
        name = container.get("name")
        if context.get("privileged") is True:
            yield f"privileged mode in {name}"
        if context.get("allowPrivilegeEscalation") is True:
            yield f"privilege escalation in {name}"
        if context.get("runAsUser") == 0:
            yield f"the root user in {name}"
        yield from (f"{added} in {name}" for added in as_list(dig(context, "capabilities", "add")))


def _never_root(body: Object) -> bool:
    inherited = as_map(pod_spec(body).get("securityContext"))
    contexts = [
        inherited | as_map(container.get("securityContext")) for container in containers(body)
    ]
    return bool(contexts) and all(context.get("runAsNonRoot") is True for context in contexts)


def _entrances(body: Object) -> Iterator[str]:
    spec, kind = as_map(body.get("spec")), str(body.get("kind"))
    if kind == "Service":
        if spec.get("type") in ("LoadBalancer", "NodePort"):
            yield from (f"{spec['type']} port {dig(p, 'port')}" for p in as_list(spec.get("ports")))
        yield from (f"the address {address}" for address in as_list(spec.get("externalIPs")))
        ranges = as_list(spec.get("loadBalancerSourceRanges"))
        yield from (f"a load balancer open to {source}" for source in ranges)
    elif kind == "Ingress":
        hosts = [dig(rule, "host") for rule in as_list(spec.get("rules"))] or [None]
        yield from (f"the host {host}" if host else "any host name" for host in hosts)
    elif kind.endswith("Route"):
        yield from (f"the host {host}" for host in as_list(spec.get("hostnames")))
    for container in containers(body):
        ports = (dig(port, "hostPort") for port in as_list(container.get("ports")))
        yield from (f"host port {port}" for port in ports if port)
