"""Validates v1beta2 objects as the kubeadm bootstrap and control plane webhooks do."""

import re
from collections import Counter
from collections.abc import Iterator

from diffs.expand.cluster_api.api.defaults import kubeadm_meaning
from diffs.expand.cluster_api.api.fields import (
    annotations_of,
    count,
    keys,
    maps,
    text,
    without_empties,
)
from diffs.expand.cluster_api.api.moves import ARGUMENT_LISTS, HEALTH_TIMEOUT
from diffs.merge.problem import Problem, duplicate, forbidden, invalid
from diffs.model.values import Object, dig

_CONFIG = keys("spec.kubeadmConfigSpec")
_CLUSTER_CONFIGURATION = (*_CONFIG, "clusterConfiguration")
_DNS_TAG = (*_CLUSTER_CONFIGURATION, "dns", "imageTag")
_ETCD_TAG = (*_CLUSTER_CONFIGURATION, "etcd", "local", "imageTag")
_FIXED_ONCE_CREATED = ("caCertificateValidityPeriodDays", "certificatesDir", "controlPlaneEndpoint")
_SKIP_DNS = "controlplane.cluster.x-k8s.io/skip-coredns"
_TAG_VERSION = re.compile(r"v?([0-9]{1,9})(?:\.([0-9]{1,9}))?(?:\.([0-9]{1,9}))?(?:\Z|[-_+])")
_NOT_IN_TAGS = re.compile(r"[^\w.-]", re.ASCII)
_CA_DAYS = 3650


def config_problems(config: Object) -> Iterator[Problem]:
    for path, key in (*((keys(found), "name") for found in ARGUMENT_LISTS), (("files",), "path")):
        items = maps(config, *path)
        if len(items) > 1:
            uses = Counter(text(item, key) for item in items)
            yield from (duplicate(name, *path) for name in uses if uses[name] > 1)
    for field, literal in (("files", "content"), ("users", "passwd")):
        for index, item in enumerate(maps(config, field)):
            if item.get(literal) and item.get(f"{literal}From"):
                yield invalid(f"only one of {literal} and {literal}From may be set", field, index)
    if text(config, "format") == "ignition":
        yield from _ignition_problems(config)
    elif kubeadm_meaning({"ignition": dig(config, "ignition")}):
        yield invalid("must be ignition when the ignition field is set", "format")


def control_plane_problems(body: Object) -> Iterator[Problem]:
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
    yield from _image_problems(body)
    yield from _certificate_problems(body)
    config = dig(body, *_CONFIG)
    init, join = (dig(config, f"{p}Configuration", *keys(HEALTH_TIMEOUT)) for p in ("init", "join"))
    if init != join:
        yield invalid(f"{HEALTH_TIMEOUT} must be the same for init and join", *_CONFIG)


def control_plane_edit_problems(new: Object, old: Object) -> Iterator[Problem]:
    before, after = dig(old, *_CLUSTER_CONFIGURATION), dig(new, *_CLUSTER_CONFIGURATION)
    for field in _FIXED_ONCE_CREATED:
        if dig(before, field) != dig(after, field):
            yield forbidden("cannot be modified", *_CLUSTER_CONFIGURATION, field)
    if bool(dig(before, "etcd", "external")) != bool(dig(after, "etcd", "external")):
        yield forbidden("cannot change between external and local", *_CLUSTER_CONFIGURATION, "etcd")
    # The webhook allows edits to the fields of these sections, but not the removal of a section.
    was, now = (without_empties(dig(body, *_CONFIG), ("taints",)) for body in (old, new))
    for section in ("clusterConfiguration", "initConfiguration", "joinConfiguration"):
        if dig(was, section) and not dig(now, section):
            yield forbidden("cannot be removed as a whole; keep one field", *_CONFIG, section)
    running, wanted = _dns_version(old), _dns_version(new)
    if running and wanted and wanted < running and _SKIP_DNS not in annotations_of(new):
        yield forbidden("CoreDNS cannot be migrated to an older version", *_DNS_TAG)


def _image_problems(body: Object) -> Iterator[Problem]:
    for path in (_DNS_TAG, _ETCD_TAG):
        if _NOT_IN_TAGS.search(text(body, *path)):
            yield invalid("not a valid image tag", *path)
    if text(body, *_DNS_TAG) and not _dns_version(body):
        yield invalid("must be a CoreDNS version", *_DNS_TAG)


def _dns_version(body: Object) -> tuple[int, ...] | None:
    match = _TAG_VERSION.match(text(body, *_DNS_TAG))
    return tuple(map(int, match.groups("0"))) if match else None


def _certificate_problems(body: Object) -> Iterator[Problem]:
    path = (*_CLUSTER_CONFIGURATION, "certificateValidityPeriodDays")
    if not (days := count(body, *path)):
        return
    if days > (count(body, *_CLUSTER_CONFIGURATION, "caCertificateValidityPeriodDays") or _CA_DAYS):
        yield invalid("cannot be longer than the CA certificate's", *path)
    renewal = keys("spec.rollout.before.certificatesExpiryDays")
    if (count(body, *renewal) or 0) >= days:
        yield invalid("must be less than certificateValidityPeriodDays", *renewal)


def _ignition_problems(config: Object) -> Iterator[Problem]:
    unsupported = "not supported when format is ignition"
    if config.get("bootCommands"):
        yield forbidden(unsupported, "bootCommands")
    for index, user in enumerate(maps(config, "users")):
        if user.get("inactive") is True:
            yield forbidden(unsupported, "users", index, "inactive")
    for index, file in enumerate(maps(config, "files")):
        if text(file, "encoding").startswith("gzip"):
            yield forbidden(unsupported, "files", index, "encoding")
