"""Checks on Services, Ingresses and NetworkPolicies."""

from collections.abc import Iterator
from ipaddress import ip_network

from diffs.merge import names
from diffs.merge.builtin.defaults import is_external
from diffs.merge.builtin.services import has_health_check
from diffs.merge.builtin.validation.checks import (
    Check,
    among,
    between,
    domain_prefixed,
    exactly_when,
    fields,
    labels,
    needs,
    one_of,
    only_when,
    port,
    port_number,
    satisfying,
    unique,
    unless_empty,
)
from diffs.merge.builtin.validation.pods import ip_address
from diffs.merge.openapi.formats import is_cidr, is_ip
from diffs.merge.problem import Problem, duplicate, forbidden, invalid, required
from diffs.model.values import Object, dig

_cidr = satisfying(lambda text: is_cidr(text.strip()), "must be a valid CIDR value")


def _routable(address: str) -> str | None:
    if not is_ip(address):
        return ip_address(address)
    host = ip_network(address)
    local = host.is_unspecified or host.is_loopback or host.is_link_local
    return "may not be unspecified, loopback or link-local" if local else None


def _source_ranges(service: Object) -> Iterator[Problem]:
    path = ("metadata", "annotations", "service.beta.kubernetes.io/load-balancer-source-ranges")
    text = (dig(service, *path) or "").strip()
    if text and "loadBalancerSourceRanges" not in service["spec"]:
        if service["spec"]["type"] != "LoadBalancer":
            yield forbidden("may only be used when `type` is 'LoadBalancer'", *path)
        yield from (invalid(fault, *path) for fault in map(_cidr, text.split(",")) if fault)


def ingress_class_problems(ingress: Object) -> Iterator[Problem]:
    """Checked only when the Ingress is created."""
    path = ("metadata", "annotations", "kubernetes.io/ingress.class")
    annotated, named = dig(ingress, *path), dig(ingress, "spec", "ingressClassName")
    if None not in (annotated, named) and annotated != named:
        yield invalid("must match `ingressClassName` when both are specified", *path)


def _tls_host(host: str) -> str | None:
    return names.dns_subdomain(host.removeprefix("*."))


def _host(host: str) -> str | None:
    return "must be a DNS name, not an IP address" if is_ip(host) else _tls_host(host)


def _service_type(spec: Object) -> Iterator[Problem]:
    kind, address = spec["type"], spec.get("clusterIP")
    if kind == "ExternalName":
        yield from needs("externalName")(spec)
        yield from fields(externalName=lambda n: names.dns_subdomain(n.removesuffix(".")))(spec)
        for key in ("clusterIPs", "ipFamilies", "ipFamilyPolicy"):
            if key in spec:
                yield forbidden("may not be set for ExternalName services", key)
    elif address != "None":
        yield from needs("ports")(spec)
        yield from fields(clusterIPs=ip_address)(spec)
    elif kind != "ClusterIP":
        yield invalid(f"may not be set to 'None' for {kind} services", "clusterIPs", 0)
    if spec.get("clusterIPs", [address])[0] != address:
        yield invalid("first value must match `clusterIP`", "clusterIPs")
    if "externalTrafficPolicy" in spec and not is_external(spec):
        yield invalid("may only be set for externally-accessible services", "externalTrafficPolicy")
    if "healthCheckNodePort" in spec and not has_health_check(spec):
        yield invalid(
            "may only be set for a LoadBalancer with Local traffic", "healthCheckNodePort"
        )


def _families(spec: Object) -> Iterator[Problem]:
    families = spec.get("ipFamilies", ())
    if len(set(families)) < len(families):
        yield duplicate(families[-1], "ipFamilies")
    elif len(families) > 1 and spec.get("ipFamilyPolicy") == "SingleStack":
        yield invalid("must be a dual-stack policy with two IP families", "ipFamilyPolicy")


def _service_ports(spec: Object) -> Iterator[Problem]:
    ports, seen = spec.get("ports", ()), set()
    for index, entry in enumerate(ports):
        if len(ports) > 1 and "name" not in entry:
            yield required("ports", index, "name")
        if "nodePort" in entry and spec["type"] == "ClusterIP":
            yield forbidden(
                "may not be used when `type` is 'ClusterIP'", "ports", index, "nodePort"
            )
        for key in entry.keys() & {"port", "nodePort"}:
            if (key, entry[key], entry["protocol"]) in seen:
                yield duplicate(entry[key], "ports", index, key)
            seen.add((key, entry[key], entry["protocol"]))


def _subset(subset: Object) -> Iterator[Problem]:
    if "addresses" not in subset and "notReadyAddresses" not in subset:
        yield required(detail="must specify `addresses` or `notReadyAddresses`")
    if len(ports := subset.get("ports", ())) > 1:
        yield from (required("ports", i, "name") for i, p in enumerate(ports) if "name" not in p)


def _endpoint_slice(body: Object) -> Iterator[Problem]:
    rule = names.dns_subdomain if body["addressType"] == "FQDN" else _routable
    check = fields(addresses=rule, hostname=names.dns_label, nodeName=names.dns_subdomain)
    if sum(not port["name"] for port in body["ports"] or ()) > 1:
        yield duplicate("", "ports")
    for index, endpoint in enumerate(body["endpoints"] or ()):
        yield from (problem.under("endpoints", index) for problem in check(endpoint))


def _ingress_spec(spec: Object) -> Iterator[Problem]:
    if "rules" not in spec and "defaultBackend" not in spec:
        yield invalid("either `defaultBackend` or `rules` must be specified")


def _ingress_path(entry: Object) -> Iterator[Problem]:
    path = entry.get("path", "")
    strict = entry["pathType"] != "ImplementationSpecific"
    if (path or strict) and not path.startswith("/"):
        yield invalid("must be an absolute path", "path")
    elif strict and any(part in f"{path.removesuffix('/')}/" for part in ("//", "/./", "/../")):
        yield invalid("must not contain '//', '/./' or '/../'", "path")
    elif strict and "%2f" in path.lower():
        yield invalid("must not contain '%2f'", "path")


def _backend(backend: Object) -> list[Problem]:
    check = fields(kind=names.path_segment, name=names.path_segment)
    return [problem.under("resource") for problem in check(backend.get("resource", {}))]


def _policy_port(entry: Object) -> Iterator[Problem]:
    first = entry.get("port")
    if "endPort" in entry and not (isinstance(first, int) and first <= entry["endPort"]):
        yield invalid("needs a numeric `port` that is not greater", "endPort")


def _peer(peer: Object) -> Iterator[Problem]:
    if not peer:
        yield required(detail="must specify a peer")
    elif "ipBlock" in peer and len(peer) > 1:
        yield forbidden("may not specify both ipBlock and another peer")


def _ip_block(block: Object) -> Iterator[Problem]:
    if not is_cidr(block["cidr"]):
        return
    whole = ip_network(block["cidr"], strict=False)
    for index, text in enumerate(block.get("except", ())):
        part = ip_network(text, strict=False) if is_cidr(text) else whole
        if part.prefixlen <= whole.prefixlen or part[0] not in whole:
            yield invalid("must be a strict subset of `cidr`", "except", index)


CHECKS: dict[str, list[Check]] = {
    "core.v1.Service": [_source_ranges],
    "core.v1.ServiceSpec": [
        _service_type,
        _families,
        _service_ports,
        unique("name", "ports"),
        labels("selector"),
        only_when(
            "type",
            "LoadBalancer",
            "loadBalancerSourceRanges",
            "loadBalancerClass",
            "allocateLoadBalancerNodePorts",
        ),
        fields(
            ipFamilies=among("IPv4", "IPv6"),
            externalIPs=_routable,
            loadBalancerSourceRanges=_cidr,
            loadBalancerClass=names.qualified_name,
            trafficDistribution=among("PreferClose", "PreferSameZone", "PreferSameNode"),
        ),
    ],
    "core.v1.ServicePort": [
        fields(
            name=names.dns_label,
            port=port_number,
            targetPort=port,
            nodePort=port_number,
            appProtocol=names.qualified_name,
        )
    ],
    "core.v1.ClientIPConfig": [fields(timeoutSeconds=between(1, 86400))],
    "core.v1.EndpointSubset": [_subset],
    "core.v1.EndpointAddress": [
        fields(ip=_routable, hostname=names.dns_label, nodeName=names.dns_subdomain)
    ],
    "core.v1.EndpointPort": [
        fields(name=names.dns_label, port=port_number, appProtocol=names.qualified_name)
    ],
    "discovery.v1.EndpointPort": [
        fields(name=unless_empty(names.dns_label), appProtocol=names.qualified_name)
    ],
    "discovery.v1.EndpointSlice": [_endpoint_slice, unique("name", "ports")],
    "networking.v1.IngressSpec": [_ingress_spec, fields(ingressClassName=names.dns_subdomain)],
    "networking.v1.IngressRule": [fields(host=_host)],
    "networking.v1.IngressTLS": [fields(hosts=_tls_host, secretName=names.dns_subdomain)],
    "networking.v1.HTTPIngressPath": [_ingress_path],
    "networking.v1.IngressBackend": [one_of("service", "resource"), _backend],
    "networking.v1.IngressServiceBackend": [fields(name=names.dns_1035_label)],
    "networking.v1.ServiceBackendPort": [
        one_of("name", "number"),
        fields(name=names.port_name, number=port_number),
    ],
    "networking.v1.IngressClassSpec": [needs("controller"), fields(controller=domain_prefixed)],
    "networking.v1.IngressClassParametersReference": [
        fields(
            scope=among("Cluster", "Namespace"),
            apiGroup=names.dns_subdomain,
            kind=names.path_segment,
            name=names.path_segment,
        ),
        exactly_when("scope", "Namespace", "namespace"),
    ],
    "networking.v1.NetworkPolicyPort": [fields(port=port, endPort=port_number), _policy_port],
    "networking.v1.NetworkPolicyPeer": [_peer],
    "networking.v1.IPBlock": [fields(cidr=_cidr), _ip_block],
}
