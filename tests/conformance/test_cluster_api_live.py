"""Plans against a real kube-apiserver that holds the Cluster API CRDs. No controller runs."""

import pytest

from diffs.kube.recording import RecordingCluster
from diffs.load.documents import parse_documents
from diffs.model.resource import without_server_fields
from tests.support.fleets import Fleet, converged, generated, message, rollouts
from tests.support.live import Site, make
from tests.support.needs import shared, wait_for
from tests.support.plans import plan_of

PLURALS = """clusters clusterclasses machinedeployments machinepools machinehealthchecks devclusters
devclustertemplates devmachinetemplates kubeadmconfigtemplates kubeadmcontrolplanes
kubeadmcontrolplanetemplates"""


@pytest.fixture(scope="module")
def installed(api_server):
    folder = shared("corpus/cluster-api/crds")
    files = [next(folder.glob(f"*_{plural}.yaml")) for plural in PLURALS.split()]
    Site(api_server).install(*(parse_documents(file.read_text())[0].value for file in files))
    return api_server


class Management(Site):
    def own(self, objects):
        """The objects, moved into this site's namespace."""
        moved = [
            body | {"metadata": body["metadata"] | {"namespace": self.namespace}}
            for body in objects
        ]
        for cluster in (body for body in moved if body["kind"] == "Cluster"):
            cluster["spec"]["topology"]["classRef"]["namespace"] = self.namespace
        return moved

    def dump(self):
        kinds = ",".join(PLURALS.split())
        return self.kubectl("get", kinds, "-o=json", "--show-managed-fields").stdout

    def converge(self, objects):
        """Store the inputs as a user would, and the rest as the topology controller would."""
        inputs = self.own(objects)
        self.apply(*inputs, manager="flux")
        written = [without_server_fields(body) for body in converged(inputs)]
        links = [
            body
            | {"spec": {key: body["spec"][key] for key in ("infrastructureRef", "controlPlaneRef")}}
            for body in written
            if body["kind"] == "Cluster"
        ]
        self.apply(*links, *written[len(inputs) :], manager="capi-topology")


@pytest.fixture
def site(installed):
    return Management(installed)


def test_a_class_edit_rolls_stored_clusters_by_server_dry_run(site):
    fleet = Fleet("alpha", "beta")
    fleet.define("tier", type="string")
    fleet.set("beta", tier="prod")
    site.converge(fleet.objects())
    assert not site.plan(site.own(fleet.objects())).has_changes

    fleet.patch("reserve", "{name: reserved, value: 2Gi}", enabledIf='{{ eq .tier "prod" }}')
    fleet.clusters.clear()
    desired = site.own(fleet.objects())
    stored = site.dump()
    plan = site.plan(desired)
    assert rollouts(plan) == [
        ("beta", "MachineDeployment", "a"),
        ("beta", "MachineDeployment", "b"),
    ]
    assert {change.fidelity for change in plan.changes if change.origin.by == "cluster-api"} == {
        "server"
    }
    assert not plan.blocked
    assert generated(plan) == generated(plan_of(desired, current=stored))
    recording = RecordingCluster(site.connect())
    plan_of(desired, cluster=recording)
    assert generated(plan) == generated(plan_of(desired, current=recording.snapshot()))
    assert site.dump() == stored


def test_an_upgrade_with_a_new_variable_and_a_new_group(site):
    fleet = Fleet()
    site.converge(fleet.objects())
    fleet.define("zone", type="string")
    fleet.set(zone="north")
    fleet.topology()["version"] = "v1.34.0"
    fleet.groups()[1]["name"] = "c"
    plan = site.plan(site.own(fleet.objects()))
    assert [(rollout.topology_name, rollout.stage) for rollout in plan.rollouts] == [
        (None, 1),
        ("a", 2),
    ]
    assert {
        (role, action) for _, kind, role, action in generated(plan) if kind == "MachineDeployment"
    } == {
        ("a", "update"),
        ("b", "delete"),
        ("c", "create"),
    }
    assert not plan.blocked


def test_the_server_refuses_what_a_patch_writes(site):
    fleet = Fleet()
    site.converge(fleet.objects())
    fleet.patch("empty", "[]", "/spec/template/spec/files")
    plan = site.plan(site.own(fleet.objects()))
    assert "spec.template.spec.files" in message(plan, "reconcile-failed")
    assert rollouts(plan) == []


def refuse_zone_variable(site):
    """Stands in for the Cluster webhook, which knows only the stored class."""
    name, group = f"{site.namespace}.cluster.cluster.x-k8s.io", "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": ["cluster.x-k8s.io"], "apiVersions": ["*"], "resources": ["clusters"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"operations": ["UPDATE"]}]},
        "validations": [{"expression": "!has(object.spec.topology.variables)"}],
    }
    here = {"matchLabels": {"kubernetes.io/metadata.name": site.namespace}}
    binding = {
        "policyName": name,
        "validationActions": ["Deny"],
        "matchResources": {"namespaceSelector": here},
    }
    site.apply(
        make(group, "ValidatingAdmissionPolicy", name, spec=policy),
        make(group, "ValidatingAdmissionPolicyBinding", name, spec=binding),
    )


def test_a_cluster_may_use_a_variable_that_the_same_change_defines(site):
    fleet = Fleet()
    site.converge(fleet.objects())
    refuse_zone_variable(site)
    fleet.set(zone="north")
    wait_for(
        lambda: "denied" in message(site.plan(site.own(fleet.objects())), "rejected"), "the policy"
    )
    fleet.define("zone", type="string")
    fleet.patch("zone", "{name: zone, value: {{ .zone }} }")
    plan = site.plan(site.own(fleet.objects()))
    assert (len(plan.rollouts), plan.has_errors, plan.has_unknowns) == (2, False, True)
