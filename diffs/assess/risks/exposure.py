"""Report workloads that gain privileges on their node, or are newly exposed to traffic."""

from collections.abc import Callable, Iterator
from ipaddress import ip_network
from typing import Final

from diffs.assess.pods import containers, pod_spec
from diffs.assess.risks.rule import Sentence, is_a
from diffs.model.change import Change
from diffs.model.values import Object, as_list, as_map, dig
from diffs.model.wording import some_of

_SOURCE_RANGES: Final = "service.beta.kubernetes.io/load-balancer-source-ranges"
_HOST_ACCESS: Final = {
    "hostNetwork": "the host's network",
    "hostPID": "the host's processes",
    "hostIPC": "the host's shared memory",
}


def privileged(change: Change) -> Sentence | None:
    if pod_spec(change.after) in ({}, pod_spec(change.before)):
        return None
    gained = _gained(change, _powers)
    if change.before and change.after and _never_root(change.before) > _never_root(change.after):
        gained.append("the right to run as root")
    return Sentence("Gives", f" {some_of(gained)}") if gained else None


def exposed(change: Change) -> Sentence | None:
    if change.action == "delete" and is_a(change, "networking.k8s.io", "NetworkPolicy"):
        return Sentence("Deletes", ", which can leave the selected pods open to all traffic")
    gained = _gained(change, _entrances)
    gained += (f"a load balancer open to {source}" for source in _gained_sources(change))
    return Sentence("Exposes", f" through {some_of(gained)}") if gained else None


def _gained_sources(change: Change) -> list[str]:
    """List the source ranges that could not connect before. A narrower range is no gain."""
    old, new = change.before, change.after
    if dig(new, "spec", "type") != "LoadBalancer" or not change.has_spec_changes:
        return []
    had, has = (
        [str(one).strip() for one in as_list(dig(side, "spec", "loadBalancerSourceRanges"))]
        for side in (old, new)
    )
    if had and not has:
        return ["every address"]
    if dig(old, "spec", "type") != "LoadBalancer":
        return has
    annotated = dig(old, "metadata", "annotations", _SOURCE_RANGES) or "0.0.0.0/0,::/0"
    had = had or [one.strip() for one in str(annotated).split(",")]
    known = set(had)
    return [one for one in has if one not in known and not any(_covers(h, one) for h in had)]


def _covers(wide: str, narrow: str) -> bool:
    try:
        outer, inner = ip_network(wide, strict=False), ip_network(narrow, strict=False)
    except ValueError:
        return False
    return inner[0] in outer and inner[-1] in outer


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
    elif kind == "Ingress":
        hosts = [dig(rule, "host") for rule in as_list(spec.get("rules"))] or [None]
        yield from (f"the host {host}" if host else "any host name" for host in hosts)
    elif kind.endswith("Route"):
        yield from (f"the host {host}" for host in as_list(spec.get("hostnames")))
    for container in containers(body):
        ports = (dig(port, "hostPort") for port in as_list(container.get("ports")))
        yield from (f"host port {port}" for port in ports if port)
