"""The webhooks of the kubeadm providers, and which templates cannot be edited."""

from collections import Counter
from collections.abc import Iterator

from diffs.expand.cluster_api.api.conversion import kubeadm_path, to_hub
from diffs.expand.cluster_api.api.defaults import kubeadm_meaning, same_spec
from diffs.expand.cluster_api.api.fields import count, keys, maps, text
from diffs.expand.cluster_api.api.moves import ARGUMENT_LISTS, HEALTH_TIMEOUT
from diffs.expand.cluster_api.api.names import INFRASTRUCTURE, KCP
from diffs.expand.cluster_api.api.semver import parse_version
from diffs.merge.problem import Problem, duplicate, forbidden, invalid
from diffs.model.resource import Address
from diffs.model.values import Object, as_map, dig, same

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
_FIXED_ONCE_CREATED = ("caCertificateValidityPeriodDays", "certificatesDir", "controlPlaneEndpoint")
_CLUSTER_CONFIGURATION = keys("spec.kubeadmConfigSpec.clusterConfiguration")


def is_immutable_template(address: Address) -> bool | None:
    """None for an infrastructure provider that we do not know: most refuse, some do not."""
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
    path = kubeadm_path(after)
    if path is None:
        return
    new = to_hub(after)
    yield from (problem.under(*path) for problem in _kubeadm_problems(dig(new, *path)))
    if after["kind"] == KCP:
        yield from _control_plane_problems(new)
        if before is not None:
            yield from _control_plane_edit_problems(new, to_hub(before))


def _kubeadm_problems(config: Object) -> Iterator[Problem]:
    for path, key in (*((keys(found), "name") for found in ARGUMENT_LISTS), (("files",), "path")):
        items = maps(config, *path)
        if len(items) > 1:
            uses = Counter(text(item, key) for item in items)
            yield from (duplicate(name, *path) for name in uses if uses[name] > 1)
    for field, literal in (("files", "content"), ("users", "passwd")):
        for index, item in enumerate(maps(config, field)):
            if item.get(literal) and item.get(f"{literal}From"):
                yield invalid(f"only one of {literal} and {literal}From may be set", field, index)
    if (
        kubeadm_meaning({"ignition": dig(config, "ignition")})
        and config.get("format") != "ignition"
    ):
        yield invalid("must be ignition when the ignition field is set", "format")


def _control_plane_problems(body: Object) -> Iterator[Problem]:
    replicas = count(body, "spec", "replicas")
    etcd = dig(body, *_CLUSTER_CONFIGURATION, "etcd")
    if replicas is not None and replicas < 1:
        yield forbidden("cannot be less than 1", "spec", "replicas")
    elif replicas is not None and replicas % 2 == 0 and not dig(etcd, "external"):
        yield forbidden("cannot be an even number when etcd is stacked", "spec", "replicas")
    surge = keys("spec.rollout.strategy.rollingUpdate.maxSurge")
    if count(body, *surge) not in (None, 1) and (count(body, *surge) != 0 or (replicas or 1) < 3):
        yield invalid("must be 1, or 0 with at least 3 replicas", *surge)
    if dig(etcd, "external") and dig(etcd, "local"):
        yield forbidden("cannot be both external and local", *_CLUSTER_CONFIGURATION, "etcd")
    config = dig(body, "spec", "kubeadmConfigSpec")
    init, join = (dig(config, f"{p}Configuration", *keys(HEALTH_TIMEOUT)) for p in ("init", "join"))
    if init != join:
        yield invalid(
            f"{HEALTH_TIMEOUT} must be the same for init and join", "spec", "kubeadmConfigSpec"
        )


def _control_plane_edit_problems(new: Object, old: Object) -> Iterator[Problem]:
    before, after = dig(old, *_CLUSTER_CONFIGURATION), dig(new, *_CLUSTER_CONFIGURATION)
    for field in _FIXED_ONCE_CREATED:
        if dig(before, field) != dig(after, field):
            yield forbidden("cannot be modified", *_CLUSTER_CONFIGURATION, field)
    if bool(dig(before, "etcd", "external")) != bool(dig(after, "etcd", "external")):
        yield forbidden("cannot change between external and local", *_CLUSTER_CONFIGURATION, "etcd")


def dropped_sections(after: Object, before: Object) -> list[str]:
    """The control plane's list of editable fields does not cover the removal of these."""
    if after["kind"] != KCP or same(before.get("spec"), after.get("spec")):
        return []
    old, new = (as_map(dig(to_hub(body), "spec", "kubeadmConfigSpec")) for body in (before, after))
    return [section for section in old if section.endswith("Configuration") and section not in new]


def skipped_minor(after: Object, before: Object) -> Iterator[Problem]:
    """For a control plane that is edited directly. A topology moves one step at a time."""
    old, new = (parse_version(text(body, "spec", "version")) for body in (before, after))
    if after["kind"] == KCP and old and new and new[:2] > (old.major, old.minor + 1):
        yield forbidden("cannot skip a minor version", "spec", "version")
