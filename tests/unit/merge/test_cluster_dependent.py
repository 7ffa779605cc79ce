"""Verdicts that depend on the cluster or on the client are warnings, not rejections."""

import pytest

from tests.support.emulation import against_base, changed, emulator, example, said
from tests.support.live import make
from tests.support.plans import plan_of


def test_a_gated_field_is_shown_with_a_warning_until_the_object_has_it():
    base = example("StatefulSet")
    gated = changed(base, "spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}")
    outcome = against_base(base, gated)
    assert outcome.error is None
    assert outcome.after["spec"]["updateStrategy"]["rollingUpdate"]["maxUnavailable"] == 2
    assert "maxUnavailable is behind a feature gate" in said(outcome, "not-checked")
    assert said(against_base(gated, changed(gated, "spec: {replicas: 9}")), "not-checked") == ""


@pytest.mark.parametrize("key", ["uid", "resourceVersion"])
def test_an_exported_manifest_that_has_gone_stale_is_called_out(key):
    emulate = emulator()
    stored = example("ConfigMap", "metadata: {uid: '7', resourceVersion: '7'}")
    assert said(emulate(stored, stored).outcome, "stale-metadata") == ""
    outcome = emulate(stored, changed(stored, f"metadata: {{{key}: '6'}}")).outcome
    assert outcome.error is None
    assert f"metadata.{key}" in said(outcome, "stale-metadata")


def test_a_claim_may_grow_when_the_same_upload_lets_its_class_expand():
    fixed = make("storage.k8s.io/v1", "StorageClass", "fast", provisioner="example.com/disk")
    claim = example("PersistentVolumeClaim", "spec: {storageClassName: fast}")
    larger = changed(claim, "spec: {resources: {requests: {storage: 9Ti}}}")
    assert plan_of([fixed, larger], [fixed, claim]).summary["rejected"] == 1
    plan = plan_of([fixed | {"allowVolumeExpansion": True}, larger], [fixed, claim])
    assert (plan.summary["update"], plan.diagnostics) == (2, ())


def test_a_workload_is_warned_of_the_level_that_its_namespace_will_enforce():
    lax = make("v1", "Namespace", "shop")
    strict = changed(lax, "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")

    def codes(*desired, **baseline):
        plan = plan_of([*desired, example("Deployment")], **baseline)
        assert not plan.has_errors
        return [found.code for found in plan.diagnostics if found.severity == "warning"]

    assert codes(strict) == codes(current=[strict]) == ["pod-security"]
    assert codes(lax, base=[strict]) == []
