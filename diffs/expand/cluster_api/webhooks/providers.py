"""Validates a Cluster's objects as their providers' webhooks do, and finds immutable templates."""

from collections.abc import Iterator

from diffs.expand.cluster_api.api.conversion import kubeadm_path, moves_of, to_hub
from diffs.expand.cluster_api.api.defaults import same_spec
from diffs.expand.cluster_api.api.fields import keys, maps, text
from diffs.expand.cluster_api.api.names import INFRASTRUCTURE, KCP
from diffs.expand.cluster_api.api.semver import parse_version
from diffs.expand.cluster_api.webhooks.kubeadm import (
    config_problems,
    control_plane_edit_problems,
    control_plane_problems,
)
from diffs.expand.cluster_api.webhooks.settings import health_check_problems, rollout_problems
from diffs.merge.problem import Problem, forbidden, invalid
from diffs.model.resource import Address
from diffs.model.values import Object, as_map, dig

# Providers whose webhooks refuse an edit to the spec of their cluster and machine templates.
_STRICT_PROVIDERS = (
    "AWS",
    "Azure",
    "Dev",
    "Docker",
    "GCP",
    "HCloud",
    "Hetzner",
    "OpenStack",
    "VSphere",
)


def is_immutable_template(address: Address) -> bool | None:
    """Tell whether a template's spec is immutable. Return None for an unknown provider."""
    if not address.group.endswith(INFRASTRUCTURE):
        return address.kind == f"{KCP}Template"
    if (
        not address.kind.endswith(("MachineTemplate", "ClusterTemplate"))
        or "Managed" in address.kind
    ):
        return False
    return address.kind.startswith(_STRICT_PROVIDERS) or None


def inner_spec_changes(before: Object, after: Object) -> bool:
    def inner(body: Object) -> Object:
        return body | {"spec": {"template": {"spec": dig(body, "spec", "template", "spec") or {}}}}

    return not same_spec(inner(before), inner(after))


def provider_problems(after: Object, before: Object | None) -> Iterator[Problem]:
    kind = after["kind"]
    if moves_of(after) is None:
        return
    if kind == "MachineDeployment":
        yield from rollout_problems(as_map(to_hub(after).get("spec")), ("spec",))
    elif kind == "MachineHealthCheck":
        yield from health_check_problems(as_map(to_hub(after).get("spec")), ("spec",))
    elif kind.removesuffix("Template") in ("DevCluster", "DockerCluster"):
        yield from _failure_domain_problems(to_hub(after))
    elif path := kubeadm_path(after):
        new = to_hub(after)
        yield from (problem.under(*path) for problem in config_problems(dig(new, *path)))
        if kind == KCP:
            yield from control_plane_problems(new)
            yield from control_plane_edit_problems(new, to_hub(before)) if before else ()


def _failure_domain_problems(body: Object) -> Iterator[Problem]:
    spec = "spec.template.spec" if body["kind"].endswith("Template") else "spec"
    backend = ".backend.docker" if body["kind"].startswith("Dev") else ""
    path = keys(f"{spec}{backend}.failureDomains")
    listed = [text(domain, "name") for domain in maps(body, *path)]
    if listed != sorted(listed):
        yield invalid("must be sorted by name", *path)


def skipped_minor(after: Object, before: Object) -> Iterator[Problem]:
    """Reject a direct edit that makes a control plane skip a minor version."""
    old, new = (parse_version(text(body, "spec", "version")) for body in (before, after))
    if after["kind"] == KCP and old and new and new[:2] > (old.major, old.minor + 1):
        yield forbidden("cannot skip a minor version", "spec", "version")
