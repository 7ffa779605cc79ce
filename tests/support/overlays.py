"""Kustomize trees for tests: built from text, and drawn at random."""

import json
import subprocess

import yaml

from diffs.inputs.options import BuildOptions
from diffs.inputs.sides.builds import SideBuilds
from diffs.load.documents import Parser, parse_documents
from diffs.load.renderer import BuildRequest
from diffs.load.trees import MemoryTree, Source
from diffs.model.errors import InputError
from diffs.model.limits import DEFAULT_LIMITS
from diffs.remote.resolver import Resolver

NAMES = ["web", "api", "db"]


def as_bytes(files):
    return {
        name: text if isinstance(text, bytes) else text.encode() for name, text in files.items()
    }


def build(tree, folder, limits=DEFAULT_LIMITS):
    builds = SideBuilds(None, BuildOptions(limits=limits), Parser(limits), Resolver((), limits))
    return builds.build(BuildRequest(Source(tree, folder), "kustomize"))


def built(files, folder="/", limits=DEFAULT_LIMITS):
    return build(MemoryTree(as_bytes(files)), folder, limits)


def write_tree(folder, files):
    for name, data in as_bytes(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def comparable(bodies):
    """Text, so that 1 and true differ."""
    return json.dumps(bodies, indent=1, sort_keys=True)


def printed(text):
    return comparable([document.value for document in parse_documents(text)])


def ours(files, folder):
    try:
        return comparable([resource.body for resource in built(files, f"/{folder}").resources])
    except InputError:
        return "fails"


def theirs(kustomize, folder):
    done = subprocess.run([kustomize, "build", folder], capture_output=True, text=True, check=False)
    return "fails" if done.returncode else printed(done.stdout)


class RandomTree:
    """A base, a component and two overlays above them. Build `top`."""

    def __init__(self, rng):
        self.rng = rng
        self.pick = rng.choice
        objects = [make(name) for name in NAMES for make in (self.deployment, self.service)]
        objects += self.others()
        rng.shuffle(objects)
        component = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
        generators = {
            "configMapGenerator": [{"name": "conf", "literals": ["A=1", "B=<é>", "H=a.b.c"]}],
            "secretGenerator": [{"name": "key", "literals": ["K=" + "x" * self.pick([3, 60])]}],
        }
        layers = {
            "base": self.layer() | {"resources": ["all.yaml"]} | generators,
            "part": self.layer() | component | {"metadata": {"name": "part"}},
            "middle": self.layer() | {"resources": ["../base"], "components": ["../part"]},
            "top": self.layer() | {"resources": ["../middle"]},
        }
        if rng.random() < 0.2:
            layers["twin"] = {"resources": ["../base"], "nameSuffix": "-twin", "namespace": "twin"}
            layers["all"] = {"resources": ["../twin", "../middle"]}
            layers["top"] = {"resources": ["../all"], "namePrefix": "all-"}
        self.files = {f"{k}/kustomization.yaml": yaml.safe_dump(v) for k, v in layers.items()}
        self.files["base/all.yaml"] = yaml.safe_dump_all(objects)

    def some(self, options, chance=0.5):
        if isinstance(options, dict):
            return {key: value for key, value in options.items() if self.rng.random() < chance}
        kept = [option for option in options if self.rng.random() < chance]
        return self.rng.sample(kept, len(kept))

    def value(self):
        return self.pick(["x", "1", 7, True, "on", "$(HOST)", "a $(PORT) $$", 1.5, None])

    def ports(self, key):
        protocols = [{}, {}, {"protocol": "TCP"}, {"protocol": "UDP"}]
        return [
            {key: n, "name": self.pick(NAMES), **self.pick(protocols)}
            for n in self.some([80, 53, 443, 53])
        ]

    def container(self, name):
        optional = {
            "image": self.pick(["nginx", "nginx:1", "host:5000/app:2", "app@sha256:abc"]),
            "env": [{"name": key, "value": self.value()} for key in self.some("ABCD")],
            "ports": self.ports("containerPort"),
            "args": self.some(["-v", "$(HOST)", "--port=$(PORT)"]),
            "envFrom": self.some(
                [{"configMapRef": {"name": "conf"}}, {"secretRef": {"name": "key"}}]
            ),
            "resources": self.pick([{}, None, {"limits": {"cpu": self.pick([1, "2"])}}]),
        }
        return {"name": name, **self.some(optional, 0.7)}

    def metadata(self, name):
        optional = {
            "labels": {"tier": self.pick(NAMES), **self.some({"size": self.pick(["1", "9"])})},
            "annotations": self.some({"note": self.value(), "a/b": "c"}),
            "finalizers": self.some(["x", "y", "z"]),
        }
        return {"name": name, **self.some(optional)}

    def deployment(self, name):
        pod = {
            "containers": [self.container(each) for each in ["main", *self.some(["side"])]],
            **self.some(
                {"serviceAccountName": "robot", "initContainers": [self.container("init")]}
            ),
        }
        spec = {"replicas": self.pick([1, 2]), "template": {"spec": pod}}
        return {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": self.metadata(name),
            "spec": spec,
        }

    def service(self, name):
        spec = {"ports": self.ports("port"), **self.some({"selector": {"app": name}})}
        return {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": self.metadata(name),
            "spec": spec,
        }

    def others(self):
        rbac = "rbac.authorization.k8s.io"
        subjects = [
            {
                "kind": "ServiceAccount",
                "name": name,
                **self.some({"namespace": self.pick(["default", "one"])}),
            }
            for name in ("robot", "default")
        ]
        binding = {
            "subjects": subjects,
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "read"},
        }
        rows = [
            ("v1", "ServiceAccount", "robot", {}),
            (f"{rbac}/v1", "ClusterRole", "read", {"rules": [{"resourceNames": ["conf", "x"]}]}),
            (f"{rbac}/v1", self.pick(["RoleBinding", "ClusterRoleBinding"]), "read", binding),
            ("example.com/v1", "Widget", "web", {"spec": {"containers": [self.container("main")]}}),
        ]
        return [
            {"apiVersion": v, "kind": k, "metadata": self.metadata(n), **rest}
            for v, k, n, rest in rows
        ]

    def target(self, kind):
        optional = {
            "name": self.pick([*NAMES, "web|db", ".*a.*", "p-.*"]),
            "namespace": self.pick(["default", "one", "t.*"]),
            "labelSelector": self.pick(
                [
                    "tier=web",
                    "tier!=db",
                    "tier in (web, api)",
                    "!size",
                    "size>3",
                    "tier,size notin (1)",
                ]
            ),
            "annotationSelector": self.pick(["note", "a/b=c"]),
        }
        return {"kind": kind, **self.some(optional, 0.25)}

    def patch(self):
        patch = self.pick([self.deployment, self.service])(self.pick(NAMES))
        containers = patch["spec"].get("template", {}).get("spec", {}).get("containers", [])
        lists = [containers, *(c[key] for c in containers for key in ("env", "ports") if key in c)]
        for items in self.some([*lists, patch["spec"].get("ports", [])], 0.2):
            if items and self.rng.random() < 0.7:
                self.pick(items)["$patch"] = self.pick(["delete", "delete", "replace"])
            else:
                items.append({"$patch": "replace"})
        entry = {"patch": yaml.safe_dump(patch)}
        return entry | self.some({"target": self.target(patch["kind"])})

    def json_patch(self):
        main = "/spec/template/spec/containers"
        operations = [
            {"op": "add", "path": "/spec/paused", "value": self.value()},
            {"op": "replace", "path": "/spec/replicas", "value": self.pick([5, "5"])},
            {
                "op": "add",
                "path": f"{main}/{self.pick(['0', '-'])}",
                "value": self.container("extra"),
            },
            {"op": "copy", "from": f"{main}/-1/name", "path": "/spec/last"},
            {"op": "move", "from": "/spec/template", "path": "/spec/template"},
            {"op": "add", "path": "/metadata/annotations", "value": {"set": self.value()}},
        ]
        chosen = self.some(operations, 0.3) or operations[:1]
        return {"patch": yaml.safe_dump(chosen), "target": self.target("Deployment")}

    def replacement(self):
        source = self.pick(
            [
                {"kind": "ConfigMap", "name": "conf", "fieldPath": self.pick(["data.A", "data.H"])},
                {"kind": "Service", "name": "db"},
                {
                    "kind": "ConfigMap",
                    "fieldPath": "data.H",
                    "options": {"delimiter": ".", "index": 1},
                },
            ]
        )
        main = "spec.template.spec.containers"
        paths = [
            f"{main}.*.image",
            f"{main}.[name=main].env.[name=A].value",
            f"{main}.0.args.0",
            "metadata.annotations.[example.com/from]",
            "metadata.labels.tier",
            "spec.new.0.field",
        ]
        options = {"create": True, **self.some({"delimiter": ":", "index": self.pick([-1, 1, 5])})}
        target = {
            "select": self.target("Deployment"),
            "fieldPaths": [self.pick(paths)],
            "options": options,
        }
        return {"source": source, "targets": [target | self.some({"reject": [{"name": "api"}]})]}

    def layer(self):
        image = {"newName": "mirror/app", "newTag": "3", "digest": "sha256:def", "tagSuffix": "-x"}
        merge = {"name": "conf", "behavior": "merge", "literals": [f"A={self.value()}"]}
        label = {"pairs": {"env": self.pick(["a", "1"])}}
        variables = [
            {
                "name": name,
                "objref": {"apiVersion": version, "kind": kind, "name": "db"},
                "fieldref": {"fieldPath": path},
            }
            for name, version, kind, path in (
                ("HOST", "v1", "Service", "metadata.name"),
                ("PORT", "apps/v1", "Deployment", "spec.replicas"),
            )
        ]
        usual = {
            "namespace": self.pick(["one", "two"]),
            "namePrefix": "p-",
            "nameSuffix": "-s",
            "labels": [label | self.some({"includeSelectors": True, "includeTemplates": True})],
            "commonAnnotations": {"note": self.pick(["yes", "2"])},
            "images": [{"name": self.pick(["nginx", "app", ".*/app"]), **self.some(image)}],
            "replicas": [{"name": self.pick(NAMES), "count": self.pick([0, 4])}],
            "configMapGenerator": [merge],
            "replacements": [self.replacement()],
        }
        rare = {
            "vars": variables,
            "sortOptions": {"order": "fifo"},
            "patchesStrategicMerge": [self.patch()["patch"]],
            "buildMetadata": self.some(["originAnnotations", "transformerAnnotations"]),
        }
        patches = self.some([self.patch(), self.patch(), self.json_patch()], 0.4)
        return self.some(usual, 0.3) | self.some(rare, 0.1) | {"patches": patches}
