"""A small ClusterClass with its templates and Clusters, and ways to read a fleet's plan."""

import json
from collections import defaultdict

from diffs.merge.helper import PatchOptions
from diffs.model.values import RANDOM_SUFFIX, clone
from diffs.planning.planner import Planner, render_generated
from tests.support.plans import inputs_of

CORE = "cluster.x-k8s.io/v1beta2"
INFRA = "infrastructure.cluster.x-k8s.io/v1beta2"
BOOTSTRAP = "bootstrap.cluster.x-k8s.io/v1beta2"
CONTROL_PLANE = "controlplane.cluster.x-k8s.io/v1beta2"
KUBELET_ARGS = "/spec/template/spec/joinConfiguration/nodeRegistration/kubeletExtraArgs/-"


def manifest(api_version, kind, name, spec, namespace="fleet", **metadata):
    identity = {"name": name, "namespace": namespace} | metadata
    return {"apiVersion": api_version, "kind": kind, "metadata": identity, "spec": spec}


def template(api_version, kind, name, spec):
    return manifest(api_version, kind, name, {"template": {"spec": spec}})


def machine_template(name, image):
    spec = {"backend": {"docker": {"customImage": image}}}
    return template(INFRA, "DevMachineTemplate", name, spec)


def reference(target):
    identity = {"apiVersion": target["apiVersion"], "kind": target["kind"]}
    return {"templateRef": identity | {"name": target["metadata"]["name"]}}


def registration(**arguments):
    listed = [{"name": name, "value": value} for name, value in arguments.items()]
    return {"nodeRegistration": {"kubeletExtraArgs": listed}}


class Fleet:
    """Edit its parts in place. `objects()` takes a copy, so call it before and after an edit."""

    def __init__(self, *clusters):
        config = {
            "initConfiguration": registration(v="2"),
            "joinConfiguration": registration(v="2"),
        }
        self.control_plane = template(
            CONTROL_PLANE, "KubeadmControlPlaneTemplate", "cp", {"kubeadmConfigSpec": config}
        )
        self.bootstrap = template(
            BOOTSTRAP, "KubeadmConfigTemplate", "join", {"joinConfiguration": registration(v="2")}
        )
        self.machine = machine_template("node", "os:1")
        self.infrastructure = template(
            INFRA, "DevClusterTemplate", "infra", {"backend": {"docker": {}}}
        )
        self.templates = [self.control_plane, self.bootstrap, self.machine, self.infrastructure]
        self.worker = {
            "class": "standard",
            "bootstrap": reference(self.bootstrap),
            "infrastructure": reference(self.machine),
        }
        self.spec = {
            "infrastructure": reference(self.infrastructure),
            "controlPlane": reference(self.control_plane)
            | {"machineInfrastructure": reference(self.machine)},
            "workers": {"machineDeployments": [self.worker]},
        }
        self.clusters = {}
        for name in clusters or ["alpha"]:
            self.add_cluster(name)

    def add_cluster(self, name, namespace="fleet"):
        workers = [{"class": "standard", "name": group, "replicas": 2} for group in ("a", "b")]
        topology = {
            "classRef": {"name": "harbor", "namespace": "fleet"},
            "version": "v1.33.2",
            "controlPlane": {"replicas": 3},
            "workers": {"machineDeployments": workers},
        }
        self.clusters[name] = manifest(CORE, "Cluster", name, {"topology": topology}, namespace)

    def topology(self, cluster="alpha"):
        return self.clusters[cluster]["spec"]["topology"]

    def groups(self, cluster="alpha"):
        return self.topology(cluster)["workers"]["machineDeployments"]

    def define(self, name, **schema):
        definition = {"name": name, "required": False, "schema": {"openAPIV3Schema": schema}}
        self.spec.setdefault("variables", []).append(definition)
        return schema

    def set(self, cluster="alpha", **values):
        listed = [{"name": name, "value": value} for name, value in values.items()]
        self.topology(cluster)["variables"] = listed

    def patch(self, name, source, path=KUBELET_ARGS, target=None, **fields):
        """Add a patch with one templated operation, and return that operation."""
        target = target or self.bootstrap
        resources = {"machineDeploymentClass": {"names": ["*"]}}
        if target is self.control_plane:
            resources = {"controlPlane": True}
        selector = {
            "apiVersion": target["apiVersion"],
            "kind": target["kind"],
            "matchResources": resources,
        }
        operation = {"op": "add", "path": path, "valueFrom": {"template": source}}
        definitions = [{"selector": selector, "jsonPatches": [operation]}]
        self.spec.setdefault("patches", []).append(
            {"name": name, "definitions": definitions} | fields
        )
        return operation

    def swap_worker_image(self, image):
        self.templates.append(machine_template("node-v2", image))
        self.worker["infrastructure"] = reference(self.templates[-1])

    def objects(self):
        layout = manifest(CORE, "ClusterClass", "harbor", self.spec)
        return clone([*self.templates, layout, *self.clusters.values()])


def hand_written(image="node", version="v1.33.2", replicas=4, verbosity=1):
    def target(group, kind, name):
        return {"apiGroup": group.partition("/")[0], "kind": kind, "name": name}

    machines = {"infrastructureRef": target(INFRA, "DevMachineTemplate", image)}
    bootstrap = {"configRef": target(BOOTSTRAP, "KubeadmConfigTemplate", "join")}
    workers = {"clusterName": "solo", "version": "v1.33.2", "bootstrap": bootstrap} | machines
    control_plane = {"replicas": 3, "version": version, "machineTemplate": {"spec": machines}}
    return [
        manifest(
            CORE,
            "Cluster",
            "solo",
            {"controlPlaneRef": target(CONTROL_PLANE, "KubeadmControlPlane", "cp")},
        ),
        manifest(CONTROL_PLANE, "KubeadmControlPlane", "cp", control_plane),
        manifest(
            CORE,
            "MachineDeployment",
            "web",
            {"clusterName": "solo", "replicas": replicas, "template": {"spec": workers}},
        ),
        template(BOOTSTRAP, "KubeadmConfigTemplate", "join", {"verbosity": verbosity}),
    ]


def rendered(desired, current=None):
    return render_generated(inputs_of(desired, current=current))


def converged(objects):
    """A snapshot of these inputs with the objects that they generate."""
    adopt = Planner(inputs_of(objects)).world.compare.adopt
    created = json.loads(json.dumps(rendered(objects)).replace(RANDOM_SUFFIX, "b7k2q"))
    created = [adopt(body, PatchOptions(field_manager="capi-topology")) for body in created]
    objects = clone([adopt(body, PatchOptions(field_manager="flux")) for body in objects])
    by_name = defaultdict(list)
    for body in created:
        by_name[body["metadata"]["name"]].append(body)
    for cluster in (body for body in objects if body["kind"] == "Cluster"):
        own = by_name[f"{cluster['metadata']['name']}-b7k2q"]
        for field, ending in (
            ("infrastructureRef", "Cluster"),
            ("controlPlaneRef", "ControlPlane"),
        ):
            target = next(body for body in own if body["kind"].endswith(ending))
            group = target["apiVersion"].partition("/")[0]
            link = (
                {"apiVersion": target["apiVersion"]}
                if cluster["apiVersion"] != CORE
                else {"apiGroup": group}
            )
            cluster["spec"][field] = link | {
                "kind": target["kind"],
                "name": target["metadata"]["name"],
            }
    return objects + created


def rollouts(plan, certainty=None):
    return [
        (rollout.cluster, rollout.kind, rollout.topology_name)
        for rollout in plan.rollouts
        if certainty in (None, rollout.certainty)
    ]


def generated(plan):
    """The predicted objects that change."""
    return {
        (change.origin.owner, change.kind, change.origin.role, change.action)
        for change in plan.changes
        if change.origin.by == "cluster-api" and change.action != "unchanged"
    }


def codes(plan, severity=None):
    return {d.code for d in plan.diagnostics if severity in (None, d.severity)}


def message(plan, code):
    return " ".join(d.message for d in plan.diagnostics if d.code == code)


def fates(plan, cluster="alpha"):
    owner = next(owner for owner in plan.owners if owner.name == cluster)
    return {group.topology_name: group.fate for group in owner.groups}


def verdicts(plan):
    return {owner.name: owner.verdict for owner in plan.owners}
