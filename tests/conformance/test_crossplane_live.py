"""Plans against a real kube-apiserver. The test stores what Crossplane would; it does not run."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from diffs.model.resource import without_server_fields
from diffs.planning.planner import render_generated
from tests.support.compositions import (
    OPEN,
    actions,
    composed,
    composite,
    composition,
    messages,
    patch,
    patching,
    provider,
    resource,
    templating,
    verdicts,
    xrd,
)
from tests.support.live import Approved, Site, make, states
from tests.support.needs import wait_for
from tests.support.plans import inputs_of, plan_of

MANAGER = "apiextensions.crossplane.io/composed/abc"
SIZE = {"type": "object", "properties": {"size": {"type": "integer"}}}
SIZED = patch("spec.size", "size")
OLD = composition(patching(resource("db", SIZED, tier="hot"), resource("logs")))
NEW = composition(patching(resource("db", SIZED), resource("cache")))


def crd(group, kind, scope, spec=OPEN):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    definition = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    name = f"{plural}.{group}"
    return make("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=definition)


@pytest.fixture(scope="module")
def site(api_server):
    site = Site(api_server)
    stored_spec = {"type": "object", "properties": SIZE["properties"] | {"crossplane": OPEN}}
    bucket = {
        "type": "object",
        "properties": {"forProvider": OPEN | {"properties": SIZE["properties"]}},
    }
    site.install(
        crd("apiextensions.crossplane.io", "CompositeResourceDefinition", "Cluster"),
        crd("apiextensions.crossplane.io", "Composition", "Cluster"),
        crd("platform.example.org", "XStore", "Namespaced", stored_spec),
        crd("cloud.example.org", "Bucket", "Namespaced", bucket),
    )
    shared, shop = (
        [xrd(spec=SIZE, scope="Namespaced"), OLD],
        composite(namespace=site.namespace, size=1),
    )
    site.apply(*shared, shop)
    resources = render_generated(inputs_of([*shared, site.get(shop)]))
    for number, body in enumerate(resources):
        body["metadata"]["name"] = f"shop-{number}"
    site.apply(*map(without_server_fields, resources), manager=MANAGER)
    references = [
        {"apiVersion": body["apiVersion"], "kind": "Bucket", "name": body["metadata"]["name"]}
        for body in resources
    ]
    settings = {"compositionRef": {"name": "xstore"}, "resourceRefs": references}
    site.apply(shop | {"spec": {"crossplane": settings}}, manager="crossplane")
    return site


def test_a_composition_edit_reaches_the_stored_composite(site):
    assert not site.plan([OLD]).has_changes
    plan = site.plan([NEW])
    assert actions(plan) == {"logs": "delete", "db": "update", "cache": "create"}
    assert provider(composed(plan)["db"]) == {"size": 1}
    assert composed(plan)["db"].fidelity == "server"
    assert not plan.blocked


def test_a_composite_alone_is_planned_with_the_stored_composition(site):
    plan = site.plan([composite(size=2)])
    assert actions(plan) == {"db": "update", "logs": "unchanged"}


def test_the_server_rejects_a_composed_resource(site):
    plan = site.plan([composition(patching(resource("db", size="big"), resource("logs")))])
    assert actions(plan) == {"db": "rejected", "logs": "unchanged"}


def test_a_composite_may_use_a_field_that_its_xrd_gains_in_the_same_upload(site):
    wider = {"type": "object", "properties": SIZE["properties"] | {"zone": {"type": "string"}}}
    zoned = composition(patching(resource("db", patch("spec.zone", "zone")), resource("logs")))
    plan = site.plan([xrd(spec=wider, scope="Namespaced"), zoned, composite(size=1, zone="b")])
    assert provider(composed(plan)["db"]) == {"zone": "b"}


def test_composites_that_may_not_be_listed_are_unknown(site):
    user = site.server.new_user()
    kinds = "--resource=compositions,compositeresourcedefinitions"
    site.kubectl("create", "clusterrole", user, "--verb=get,list,patch", kinds)
    site.kubectl("create", "clusterrolebinding", user, f"--clusterrole={user}", f"--user={user}")
    wait_for(lambda: messages(site.plan([NEW], user=user), "unknown-composites"), "the role", 30)


def test_a_snapshot_gives_the_same_plan(site, tmp_path):
    (tmp_path / "new.json").write_text(json.dumps(NEW))
    command = [Path(sys.executable).with_name("topoplan"), "snapshot", "-f", tmp_path / "new.json"]
    command += ["--kubeconfig", site.server.kubeconfig()]
    snapshot = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    offline, live = plan_of([NEW], current=snapshot), site.plan([NEW])
    assert verdicts(offline) == verdicts(live)
    assert [(c.address, c.after) for c in offline.changes] == [
        (c.address, c.after) for c in live.changes
    ]


def test_a_config_map_reaches_the_composite_whose_template_reads_it(site):
    text = """\
{{ range getExtraResources . "zones" }}
apiVersion: cloud.example.org/v1
kind: Bucket
metadata: {annotations: {gotemplating.fn.crossplane.io/composition-resource-name: mirror}}
spec: {forProvider: {zone: {{ .resource.data.zone }}}}
{{ end }}"""
    wanted = {"requirementName": "zones", "apiVersion": "v1", "kind": "ConfigMap", "name": "zones"}
    required = {"requiredResources": [wanted | {"namespace": site.namespace}]}
    reading = composition(*OLD["spec"]["pipeline"], templating(text) | {"requirements": required})
    site.apply(reading)
    try:
        plan = site.plan([make("v1", "ConfigMap", "zones", data={"zone": "b"})])
        unrelated = site.plan([make("v1", "ConfigMap", "other")])
    finally:
        site.apply(OLD)
    assert provider(composed(plan)["mirror"]) == {"zone": "b"}
    assert (actions(unrelated), unrelated.blocked) == ({}, False)


def test_an_apply_keeps_the_credentials_until_the_composed_resources_have_gone(site, monkeypatch):
    """This deletes the module's composite, so it comes last."""
    monkeypatch.setenv("TOPOPLAN_DELETION_TIMEOUT", "1")
    credentials = make("v1", "Secret", "credentials")
    site.apply(credentials)
    result = Approved(site, [OLD], [OLD, credentials, composite(size=1)]).apply()
    assert (result.status, states(result)) == (
        "partial",
        [("shop", "partial"), ("credentials", "pending")],
    )
    assert f"Bucket.cloud.example.org/{site.namespace}/shop-" in result.message
