"""Report a load balancer that an annotation makes public, or that is released."""

from typing import Final

from diffs.assess.risks.rule import Sentence, is_a
from diffs.model.change import Change
from diffs.model.values import Object, as_map, dig

_BETA: Final = "service.beta.kubernetes.io/"
_AWS_SCHEME: Final = f"{_BETA}aws-load-balancer-scheme"
_ALB_SCHEME: Final = "alb.ingress.kubernetes.io/scheme"
# The annotations that keep a load balancer off the internet, with their values in lower case.
_INTERNAL: Final = {
    _AWS_SCHEME: ("internal",),
    f"{_BETA}aws-load-balancer-internal": ("true", "0.0.0.0/0"),
    f"{_BETA}azure-load-balancer-internal": ("true",),
    "networking.gke.io/load-balancer-type": ("internal",),
    "cloud.google.com/load-balancer-type": ("internal",),
    f"{_BETA}oci-load-balancer-internal": ("true",),
    "oci-network-load-balancer.oraclecloud.com/internal": ("true",),
    f"{_BETA}openstack-internal-load-balancer": ("true",),
    f"{_BETA}alibaba-cloud-loadbalancer-address-type": ("intranet",),
    "service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type": ("private",),
    f"{_BETA}do-loadbalancer-network": ("internal",),
    f"{_BETA}scw-loadbalancer-private": ("true",),
    "load-balancer.hetzner.cloud/disable-public-network": ("true",),
    _ALB_SCHEME: ("internal",),
    "appgw.ingress.kubernetes.io/use-private-ip": ("true",),
    "kubernetes.io/ingress.class": ("gce-internal",),
}
# The annotations that list the addresses that may connect.
_ALLOW_LISTS: Final = (
    f"{_BETA}load-balancer-source-ranges",
    f"{_BETA}azure-allowed-ip-ranges",
    "alb.ingress.kubernetes.io/inbound-cidrs",
    "nginx.ingress.kubernetes.io/whitelist-source-range",
    "nginx.ingress.kubernetes.io/allowlist-source-range",
)


def made_public(change: Change) -> Sentence | None:
    old, new = change.before, change.after
    if not (old and new and _has_balancer(old) and _has_balancer(new)):
        return None
    if (key := _why_internal(old)) and not _why_internal(new):
        ending = (
            f" to the internet by changing {key}. Restore it to keep the load balancer internal"
        )
        return Sentence("Exposes", ending, key)
    if (key := _why_limited(old)) and key in _ALLOW_LISTS and not _why_limited(new):
        ending = f" to every address by changing {key}. Restore it to keep the limit"
        return Sentence("Exposes", ending, key)
    return None


def released(change: Change) -> Sentence | None:
    old, new = dig(change.before, "spec"), dig(change.after, "spec")
    if not is_a(change, "", "Service") or dig(old, "type") != "LoadBalancer":
        return None
    if change.action == "delete" or (
        change.action == "update" and dig(new, "type") != "LoadBalancer"
    ):
        return Sentence(
            "Releases the load balancer of",
            ": its address stops answering and may not come back. Move clients and DNS first",
            "spec.type",
        )
    address = dig(old, "loadBalancerIP")
    if address and dig(new, "loadBalancerIP") not in (None, address):
        ending = ": the old address stops answering. Move clients and DNS first"
        return Sentence("Changes the load balancer address of", ending, "loadBalancerIP")
    return None


def _has_balancer(body: Object) -> bool:
    kind = body.get("kind")
    return kind in ("Ingress", "Gateway") or (
        kind == "Service" and dig(body, "spec", "type") == "LoadBalancer"
    )


def _annotations(body: Object) -> dict[str, str]:
    holders = body.get("metadata"), dig(body, "spec", "infrastructure")
    return {k: str(v).lower() for h in holders for k, v in as_map(dig(h, "annotations")).items()}


def _why_internal(body: Object) -> str | None:
    marks = _annotations(body)
    if "internet-facing" in (marks.get(_AWS_SCHEME), marks.get(_ALB_SCHEME)):
        return None
    if key := next((key for key, values in _INTERNAL.items() if marks.get(key) in values), None):
        return key
    # The AWS Load Balancer Controller makes a load balancer internal unless it is told otherwise.
    if "alb" in (dig(body, "spec", "ingressClassName"), marks.get("kubernetes.io/ingress.class")):
        return _ALB_SCHEME
    is_controllers = marks.get(f"{_BETA}aws-load-balancer-type") in ("external", "nlb-ip") or (
        dig(body, "spec", "loadBalancerClass") in ("service.k8s.aws/nlb", "eks.amazonaws.com/nlb")
    )
    is_public = marks.get(f"{_BETA}aws-load-balancer-internal") == "false"
    return _AWS_SCHEME if is_controllers and not is_public else None


def _why_limited(body: Object) -> str | None:
    if dig(body, "spec", "loadBalancerSourceRanges"):
        return "spec.loadBalancerSourceRanges"
    marks = _annotations(body)
    return next((k for k in _ALLOW_LISTS if marks.get(k) and "0.0.0.0/0" not in marks[k]), None)
