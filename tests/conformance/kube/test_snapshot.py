"""A plan from `topoplan snapshot` is the plan that the cluster gives."""

import json

import pytest
from click.testing import CliRunner

from dashboard.cli import topoplan
from diffs.kube.connection import MERGE_PATCH
from diffs.kube.discovery import Discovery
from diffs.load.documents import parse_documents
from diffs.model.resource import Address, without_server_fields
from tests.support import compositions as xp
from tests.support.live import Site, config_map, deployment, make
from tests.support.needs import shared
from tests.support.plans import plan_of, submission_of


@pytest.fixture
def site(api_server):
    return Site(api_server)


def take(site, desired, *arguments, user="admin"):
    """The snapshot's text and the warnings."""
    cluster = ["--kubeconfig", str(site.server.kubeconfig(user)), "-n", site.namespace]
    command = ["snapshot", "-f", "-", *cluster, *arguments]
    result = CliRunner().invoke(topoplan, command, json.dumps(desired), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout, result.stderr


def kinds_in(text):
    return sorted(resource.kind for resource in submission_of(text).resources)


def effect(plan):
    changes = {
        change.address: (change.action, change.patch, change.conflicts) for change in plan.changes
    }
    rollouts = [(r.cluster, r.topology_name, r.machines, r.stage) for r in plan.rollouts]
    return changes, rollouts, plan.blocked


def restore(site, objects):
    """Store objects with their status and field owners."""
    connection, uids = site.connect().for_writing(), {}
    discovery = Discovery(connection)
    for body in objects:
        address, endpoint = Address.of(body), discovery.exact(body["apiVersion"], body["kind"])
        collection, path = endpoint.collection(address.namespace), endpoint.path(address)
        created = connection.request("POST", collection, body=without_server_fields(body))
        assert created.ok, created.message
        uids[body["metadata"].get("uid")] = created.body["metadata"]["uid"]
    for body in objects:
        path = discovery.exact(body["apiVersion"], body["kind"]).path(Address.of(body))
        metadata = {"managedFields": body["metadata"].get("managedFields")}
        if owners := body["metadata"].get("ownerReferences"):
            metadata["ownerReferences"] = [
                o | {"uid": uids.get(o["uid"], o["uid"])} for o in owners
            ]
        connection.request(
            "PATCH", f"{path}/status", {}, {"status": body.get("status")}, MERGE_PATCH
        )
        text = json.dumps({"metadata": metadata})
        for old, new in uids.items():
            text = text.replace(old, new) if old else text
        for _ in ("the owners", "who set them"):
            assert connection.request("PATCH", path, {}, json.loads(text), MERGE_PATCH).ok


def test_it_holds_just_what_the_plan_reads(site, tmp_path):
    site.install(site.crd("size", "colour"))
    secret = make("v1", "Secret", "s", stringData={"a": "b"})
    site.apply(site.widget("w", size="1", colour="red"), config_map("c", a="1", yes="0644"), secret)
    site.apply(config_map("gone"), config_map("unrelated"), deployment("unrelated"))
    desired = [site.widget("w", size="1"), config_map("c", yes="0644"), secret, deployment("new")]
    base = tmp_path / "base.json"
    base.write_text(json.dumps(config_map("gone")))

    text, warnings = take(site, desired, "--base", str(base))
    # The Deployment is read because it might need the ConfigMap that is deleted.
    others = ["CustomResourceDefinition", "Deployment", "Secret", "Widget"]
    assert kinds_in(text) == ["ConfigMap"] * 2 + others
    assert "Secrets in clear" in warnings
    offline = plan_of(desired, base, text, namespace=site.namespace)
    assert effect(offline) == effect(site.plan(desired, base))
    assert offline.summary["update"] == 2
    assert {change.fidelity for change in offline.changes} == {"emulated"}


def test_nothing_stored_is_still_a_snapshot(site):
    text, warnings = take(site, [config_map("c")])
    assert warnings == ""
    assert plan_of([config_map("c")], current=text).summary["create"] == 1


def test_what_could_not_be_read_stays_unknown(site):
    desired = [config_map("new"), make("v1", "Secret", "hidden")]
    text, warnings = take(site, desired, user=site.user("get", "configmaps"))
    assert "Could not get Secret" in warnings
    desired.append(make("v1", "Secret", "added-later"))
    plan = plan_of(desired, current=text, namespace=site.namespace)
    assert [change.name for change in plan.changes if change.action == "create"] == ["new"]
    assert [change.fidelity for change in plan.changes] == ["emulated", "unknown", "unknown"]
    assert plan.blocked


def test_cluster_api(site):
    folder = shared("corpus/cluster-api/recorded/fleet-patch-edit")
    stored = [resource.body for resource in submission_of(folder / "current.yaml").resources]
    namespace = next(filter(None, (body["metadata"].get("namespace") for body in stored)))

    def moved(bodies):
        bodies = [body for body in bodies if body["kind"] != "Namespace"]
        return json.loads(json.dumps(bodies).replace(f'"{namespace}"', f'"{site.namespace}"'))

    desired = moved(resource.body for resource in submission_of(folder / "desired.yaml").resources)
    files = shared("corpus/cluster-api/crds").glob("*.yaml")
    wanted = {f"{body['kind'].lower()}s".replace("sss", "sses") for body in stored + desired}
    crds = (file for file in files if file.stem.partition("_")[2] in wanted)
    site.install(*(parse_documents(file.read_text())[0].value for file in crds))
    restore(site, moved(stored))

    live = site.plan(desired)
    assert live.has_changes
    assert effect(plan_of(desired, current=take(site, desired)[0])) == effect(live)


def open_crd(api_version, kind):
    group, version = api_version.split("/")
    plural = f"{kind.lower()}s"
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    spec = {"group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural}}
    spec["versions"] = [served | {"schema": {"openAPIV3Schema": xp.OPEN}}]
    return make(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec
    )


def test_crossplane(site):
    def composition(*names, **provider):
        region = xp.patch("spec.region", "region")
        resources = (xp.resource(name, region, kind="Vault", **provider) for name in names)
        return xp.composition(xp.patching(*resources), kind="XSafe")

    composite = xp.composite(kind="XSafe", region="north")
    stored = xp.converged([xp.xrd("XSafe"), composition("kept", "dropped"), composite])
    site.install(*(open_crd(*pair) for pair in {(b["apiVersion"], b["kind"]) for b in stored}))
    restore(site, stored)

    desired = [composition("kept", "added", size=2)]
    live = site.plan(desired, force_conflicts=True)
    assert xp.actions(live) == {"kept": "update", "added": "create", "dropped": "delete"}
    offline = plan_of(desired, current=take(site, desired)[0], force_conflicts=True)
    assert effect(offline) == effect(live)
