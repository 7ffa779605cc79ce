"""Settings that Cluster API's webhooks refuse, beside near misses that they accept."""

import pytest

from diffs.expand.cluster_api.api.fields import keys, put
from tests.support.fleets import Fleet, message, reference, rollouts
from tests.support.plans import plan_of

OBJECT = {"type": "object", "properties": {"a": {"type": "string", "default": "x"}}}
STRATEGY = "rollout.strategy"
CLUSTER = "kubeadmConfigSpec.clusterConfiguration"


def rolling(**limits):
    return {"type": "RollingUpdate", "rollingUpdate": limits}


def assert_refusal(plan, why):
    assert plan.blocked == bool(why), message(plan, "rejected")
    assert why in message(plan, "rejected")


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        ({"type": "text"}, "Unsupported value"),
        ({"type": "array"}, "items: Required"),
        ({"type": "object", "properties": {"a": {}}}, "a.type: Required"),
        ({"type": "string", "pattern": "(a"}, "regular expression"),
        ({"type": "string", "enum": ["a", 1]}, "enum[1]"),
        ({"type": "integer", "example": "a"}, "example"),
        ({"type": "array", "items": {"type": "integer", "default": "a"}}, "items.default"),
        (OBJECT | {"additionalProperties": {"type": "string"}}, "mutually exclusive"),
        (OBJECT | {"required": ["a"], "default": {}}, "default.a: Required"),
        (OBJECT | {"default": {}, "example": {"b": 1}}, ""),
        ({"x-kubernetes-int-or-string": True, "default": 1}, ""),
        ({"type": "integer", "example": 0, "x-kubernetes-validations": [{"rule": "self > 0"}]}, ""),
    ],
)
def test_variable_schemas(schema, why):
    fleet = Fleet()
    base = fleet.objects()
    fleet.define("extra", **schema)
    assert_refusal(plan_of(fleet.objects(), base=base), why)


@pytest.mark.parametrize("in_class", [True, False])
@pytest.mark.parametrize(
    ("path", "value", "why"),
    [
        (STRATEGY, rolling(maxSurge=0, maxUnavailable=0), "both be 0"),
        (STRATEGY, rolling(maxSurge="2"), "percentage"),
        (STRATEGY, rolling(maxSurge=0, maxUnavailable="10%"), ""),
        (STRATEGY, {"rollingUpdate": {"maxSurge": 2}}, "type: Required"),
        (STRATEGY, {"type": "Recreate"}, "Unsupported value"),
        ("metadata.labels", {"a b": "c"}, "name part"),
        ("metadata.annotations", {"a/b/c": "d"}, "annotations"),
        ("metadata.annotations", {"Example.com/b": "any text"}, ""),
        ("healthCheck.checks.nodeStartupTimeoutSeconds", 10, "at least 30"),
        ("healthCheck.checks.nodeStartupTimeoutSeconds", 0, ""),
        ("healthCheck.remediation.maxInFlight", "few", "percentage"),
    ],
)
def test_group_settings(path, value, why, in_class):
    fleet = Fleet()
    base = fleet.objects()
    put(fleet.worker if in_class else fleet.groups()[0], keys(path), value)
    plan = plan_of(fleet.objects(), base=base)
    assert_refusal(plan, why)
    refused = {change.kind for change in plan.changes if change.action == "rejected"}
    assert refused == ({"ClusterClass" if in_class else "Cluster"} if why else set())


def test_no_surge_meets_the_default_of_no_unavailable_machine():
    fleet = Fleet()
    base = fleet.objects()
    put(fleet.groups()[0], keys(STRATEGY), rolling(maxSurge=0))
    assert "both be 0" in message(plan_of(fleet.objects(), base=base), "reconcile-failed")


@pytest.mark.parametrize(
    ("path", "value", "why"),
    [
        (f"{CLUSTER}.dns.imageTag", "v1.11.1", "older version"),
        (f"{CLUSTER}.dns.imageTag", "latest", "CoreDNS version"),
        (f"{CLUSTER}.dns.imageTag", "v1.12.0_vendor.1", ""),
        (f"{CLUSTER}.etcd.local.imageTag", "3.5+1", "image tag"),
        (f"{CLUSTER}.certificateValidityPeriodDays", 4000, "CA certificate"),
        ("kubeadmConfigSpec.joinConfiguration", None, "removed as a whole"),
    ],
)
def test_control_plane_edits(path, value, why):
    fleet = Fleet()
    spec = fleet.control_plane["spec"]["template"]["spec"]
    put(spec, keys(f"{CLUSTER}.dns.imageTag"), "v1.11.3")
    base = fleet.objects()
    put(spec, keys(path), value)
    if value is None:
        del spec["kubeadmConfigSpec"]["joinConfiguration"]
    fleet.control_plane["metadata"]["name"] = "cp-v2"
    fleet.spec["controlPlane"] |= reference(fleet.control_plane)
    plan = plan_of(fleet.objects(), base=base)
    assert_refusal(plan, why)
    assert rollouts(plan) == []


def test_ignition_takes_no_boot_commands():
    fleet = Fleet()
    base = fleet.objects()
    fleet.bootstrap["spec"]["template"]["spec"] |= {"format": "ignition", "bootCommands": ["a"]}
    assert_refusal(plan_of(fleet.objects(), base=base), "bootCommands")


def test_the_test_provider_wants_its_failure_domains_sorted():
    fleet = Fleet()
    domains = [{"name": "b"}, {"name": "a"}]
    fleet.infrastructure["spec"]["template"]["spec"]["backend"]["docker"]["failureDomains"] = (
        domains
    )
    assert_refusal(plan_of(fleet.objects()), "sorted by name")
