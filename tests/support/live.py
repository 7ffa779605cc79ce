"""A namespace and a CRD group of one's own on the real API server, and objects to put there."""

import json
import uuid

from diffs.applying.apply import apply_plan
from diffs.kube.connect import from_files
from diffs.kube.discovery import Discovery
from diffs.kube.live import LiveCluster
from diffs.kube.reader import Reader
from diffs.model.resource import Address
from diffs.planning.planner import Planner, make_plan
from diffs.planning.request import PlanInputs, PlanOptions
from tests.support.needs import wait_for
from tests.support.plans import inputs_of

KEY = b"k" * 32


def make(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def config_map(name, **data):
    return make("v1", "ConfigMap", name, **({"data": data} if data else {}))


def container(**fields):
    return {"name": "app", "image": "example.com/web:1", **fields}


def deployment(name, **container_fields):
    labels = {"app": name}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [container(**container_fields)]}}
    spec = {"selector": {"matchLabels": labels}, "template": pod}
    return make("apps/v1", "Deployment", name, spec=spec)


class Site:
    def __init__(self, server):
        self.server = server
        self.namespace = f"t{uuid.uuid4().hex[:8]}"
        self.group = f"{self.namespace}.example.com"
        namespace = make("v1", "Namespace", self.namespace)
        self.connect().for_writing().request("POST", "/api/v1/namespaces", body=namespace)

    def connect(self, user="admin"):
        return from_files(str(self.server.kubeconfig(user)))

    def kubectl(self, *arguments, **choices):
        return self.server.kubectl("-n", self.namespace, *arguments, **choices)

    def apply(self, *bodies, manager="topoplan", client_side=False, check=True):
        server_side = ["--server-side", "--force-conflicts", f"--field-manager={manager}"]
        arguments = ["apply", "--validate=false", "-f", "-", *([] if client_side else server_side)]
        return self.kubectl(*arguments, stdin="\n".join(map(json.dumps, bodies)), check=check)

    def get(self, body):
        reader = Reader(Site.connect(self))
        endpoint = reader.discovery.exact(body["apiVersion"], body["kind"])
        return reader.fetch(endpoint, Address.of(body)._replace(namespace=self.namespace))

    def versions(self):
        template = "{.items[*].metadata.resourceVersion}"
        return self.kubectl("get", "configmaps,deployments", f"-o=jsonpath={template}").stdout

    def user(self, verbs, resources):
        """A new user with these rights in the namespace, and no others."""
        name = self.server.new_user()
        self.kubectl("create", "role", name, f"--verb={verbs}", f"--resource={resources}")
        self.kubectl("create", "rolebinding", name, f"--role={name}", f"--user={name}")
        question = ["auth", "can-i", verbs.split(",")[0], "configmaps", f"--as={name}"]
        wait_for(lambda: self.kubectl(*question, check=False).returncode == 0, "the role")
        return name

    def crd(self, *fields):
        spec = {"type": "object", "properties": {name: {"type": "string"} for name in fields}}
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
        definition = {
            "group": self.group,
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        kind = ("apiextensions.k8s.io/v1", "CustomResourceDefinition")
        return make(*kind, f"widgets.{self.group}", spec=definition)

    def install(self, *crds):
        self.apply(*crds)
        for spec in (crd["spec"] for crd in crds):
            kind = spec["group"], spec["names"]["kind"]
            wait_for(lambda kind=kind: Discovery(self.connect()).find(*kind), "the CRD")

    def widget(self, name, **spec):
        return make(f"{self.group}/v1", "Widget", name, spec=spec)

    def options(self, **options):
        return PlanOptions(namespace=self.namespace, **options)

    def inputs(self, desired, base=None, connection=None):
        return inputs_of(desired, base, cluster=LiveCluster(connection or self.connect()))

    def plan(self, desired, base=None, user="admin", connection=None, **options):
        inputs = self.inputs(desired, base, connection or self.connect(user))
        return make_plan(inputs, self.options(**options))


class Approved:
    def __init__(self, site, desired, base=None, **options):
        self.site, self.journal = site, []
        self.inputs, self.options = desired, site.options(**options)
        if not isinstance(desired, PlanInputs):
            self.inputs = site.inputs(desired, base)
        planner = Planner(self.inputs, self.options)
        self.effect = planner.digests([planner.run()], KEY).effect

    def apply(self, connection=None, on_start=lambda: None):
        def journal(step):
            self.journal.append(step)
            if step.state == "started":
                on_start()

        connection = connection or self.site.connect()
        return apply_plan(
            self.inputs, self.options, connection, effect=self.effect, key=KEY, journal=journal
        )


def states(result):
    return [(step.address.rpartition("/")[2], step.state) for step in result.steps]
