"""What the server allocates, keeps and drops in a Service.

A value that it would pick afresh, an address or a node port, is left out.
"""

from collections.abc import Callable

from diffs.merge.builtin.defaults import is_external
from diffs.merge.write import Write
from diffs.model.values import Object

_USUAL_NODE_PORTS = range(30000, 32768)


def has_cluster_ip(spec: Object) -> bool:
    return bool(spec["type"] != "ExternalName")


def has_node_ports(spec: Object) -> bool:
    return spec["type"] in ("NodePort", "LoadBalancer")


def is_balanced(spec: Object) -> bool:
    return bool(spec["type"] == "LoadBalancer")


def has_health_check(spec: Object) -> bool:
    return is_balanced(spec) and spec.get("externalTrafficPolicy") == "Local"


# When a Service stops needing one of these fields and leaves it unchanged, the server drops it.
_NEEDED_WHEN: dict[str, Callable[[Object], bool]] = {
    "clusterIP": has_cluster_ip,
    "clusterIPs": has_cluster_ip,
    "ipFamilies": has_cluster_ip,
    "ipFamilyPolicy": has_cluster_ip,
    "internalTrafficPolicy": has_cluster_ip,
    "healthCheckNodePort": has_health_check,
    "allocateLoadBalancerNodePorts": is_balanced,
    "loadBalancerClass": is_balanced,
    "externalTrafficPolicy": is_external,
}


def prepare_service(write: Write) -> None:
    spec = write.new["spec"]
    old = write.old["spec"] if write.old else {}
    if old:
        _keep_allocations(spec, old)
    if "clusterIP" in spec and (
        "clusterIPs" not in spec
        or (
            spec["clusterIP"] != old.get("clusterIP")
            and spec["clusterIPs"] == old.get("clusterIPs")
        )
    ):
        spec["clusterIPs"] = [spec["clusterIP"]]
    if old:
        _drop_unneeded(spec, old)
    if unusual := sorted(
        p for p in _node_ports(spec) - _node_ports(old) if p not in _USUAL_NODE_PORTS
    ):
        write.cannot_tell(
            f"The server will reject node port {unusual[0]} unless its range was widened from "
            "the default, 30000-32767."
        )
    if has_cluster_ip(spec):
        _choose_families(spec, old)
        needs_more = set(spec["ipFamilies"]) - set(
            () if _is_bare(old) else old.get("ipFamilies", ())
        )
        if "IPv6" in needs_more and not _is_bare(spec):
            write.cannot_tell("The server will reject this Service unless the cluster has IPv6.")
    else:
        spec.pop("internalTrafficPolicy", None)


def _node_ports(spec: Object) -> set[int]:
    return {port["nodePort"] for port in spec.get("ports", ()) if "nodePort" in port}


def _keep_allocations(spec: Object, old: Object) -> None:
    for key in ("clusterIP", "clusterIPs", "healthCheckNodePort"):
        if key in old and _NEEDED_WHEN[key](spec) and _NEEDED_WHEN[key](old):
            spec.setdefault(key, old[key])
    if (
        has_node_ports(old)
        and has_node_ports(spec)
        and spec.get("allocateLoadBalancerNodePorts", 1)
    ):
        free = _node_ports(old) - _node_ports(spec)
        by_name = {port.get("name"): port.get("nodePort") for port in old.get("ports", ())}
        for port in spec.get("ports", ()):
            if by_name.get(port.get("name")) in free:
                port.setdefault("nodePort", by_name[port.get("name")])


def _drop_unneeded(spec: Object, old: Object) -> None:
    for key, is_needed in _NEEDED_WHEN.items():
        if is_needed(old) and not is_needed(spec) and spec.get(key) == old.get(key):
            spec.pop(key, None)
    if has_node_ports(old) and not has_node_ports(spec) and _node_ports(spec) <= _node_ports(old):
        for port in spec.get("ports", ()):
            port.pop("nodePort", None)


def _is_bare(spec: Object) -> bool:
    """Headless and without a selector, so that it needs no address of any family."""
    return spec.get("clusterIP") == "None" and "selector" not in spec


def _choose_families(spec: Object, old: Object) -> None:
    """Default a Service's IP families. Assume IPv4 if neither version names a family."""
    bare = _is_bare(spec)
    usual = "RequireDualStack" if bare else "SingleStack"
    policy = spec.setdefault("ipFamilyPolicy", old.get("ipFamilyPolicy", usual))
    given = [_family(address) for address in spec.get("clusterIPs", ()) if address != "None"]
    families = spec["ipFamilies"] = list(
        spec.get("ipFamilies") or given or old.get("ipFamilies", ["IPv4"])
    )
    if policy == "SingleStack":
        for key in ("ipFamilies", "clusterIPs"):
            if key in old and spec.get(key) == old[key]:
                spec[key] = old[key][:1]
    elif len(families) == 1 and (bare or policy == "RequireDualStack"):
        families.append("IPv6" if families[0] == "IPv4" else "IPv4")


def _family(address: str) -> str:
    return "IPv6" if ":" in address else "IPv4"
