"""Verdicts that depend on the cluster or on the client are warnings, not rejections."""

import pytest

from tests.support.emulation import against_base, changed, emulator, example, said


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
