"""The configs listed under `generators` and `transformers`. Only built-in ones are run."""

import posixpath
from functools import partial
from typing import Final

from diffs.kustomize import HELM_GENERATOR
from diffs.kustomize.builtins.field_paths import Matcher
from diffs.kustomize.builtins.generators import ResourceFactory, add_hashes, as_resource
from diffs.kustomize.builtins.hasher import content_hash
from diffs.kustomize.builtins.images import set_images
from diffs.kustomize.builtins.patches import apply_json_6902, apply_patch, apply_strategic_merges
from diffs.kustomize.builtins.replacements import apply_replacements
from diffs.kustomize.builtins.selectors import Selector
from diffs.kustomize.builtins.transformers import (
    NamespaceSetter,
    add_affix,
    add_pairs,
    set_namespace,
    set_replicas,
)
from diffs.kustomize.config.context import Context
from diffs.kustomize.config.entries import Entry, read_entry
from diffs.kustomize.config.field_specs import read_specs, split_path
from diffs.kustomize.config.kustomization import (
    FIELD_SPEC,
    GENERATOR,
    HELM_CHART,
    HELM_GLOBALS,
    IMAGE,
    METADATA,
    PATCH,
    REPLACEMENT,
    REPLICA,
    SELECTOR,
)
from diffs.kustomize.config.loader import RENDER_FIRST
from diffs.kustomize.resources.budget import BuildBudget
from diffs.kustomize.resources.nodes import UNTAGGED, Map, Scalar, expect, scalar, to_json, to_node
from diffs.kustomize.resources.places import StepError
from diffs.model.errors import UnsupportedError
from diffs.model.resource import Resource

_VALUE_TARGETS: Final = {
    "targets": [{"selector": SELECTOR, "fieldPath": str, "filePathPosition": int}]
}
_COMMON: Final = {"kind": str, "metadata": METADATA, "fieldSpecs": [FIELD_SPEC]}
_SHAPES: Final[dict[str, dict[str, object]]] = {
    "ConfigMapGenerator": {**GENERATOR, "env": object},
    "SecretGenerator": {**GENERATOR, "type": str, "env": object},
    HELM_GENERATOR: {**HELM_GLOBALS, **HELM_CHART},
    "IAMPolicyGenerator": {
        "cloud": str,
        "kubernetesService": {"name": str, "namespace": str},
        "serviceAccount": {"name": str, "projectId": str},
    },
    "AnnotationsTransformer": {"annotations": dict},
    "HashTransformer": {},
    "ImageTagTransformer": {"imageTag": IMAGE},
    "LabelTransformer": {"labels": dict},
    "NamespaceTransformer": {"unsetOnly": bool, "setRoleBindingSubjects": str},
    "PatchJson6902Transformer": {**PATCH, "jsonOp": str},
    "PatchStrategicMergeTransformer": {"paths": [str], "patches": str},
    "PatchTransformer": {**PATCH},
    "PrefixSuffixTransformer": {"prefix": str, "suffix": str},
    "PrefixTransformer": {"prefix": str},
    "SuffixTransformer": {"suffix": str},
    "ReplacementTransformer": {"replacements": [REPLACEMENT]},
    "ReplicaCountTransformer": {"replica": REPLICA},
    "ValueAddTransformer": {"value": str, "targetFilePath": str, **_VALUE_TARGETS},
}


def read_plugin(body: Map, role: str) -> Entry:
    """`role` is Generator or Transformer."""
    kind = str(body.get("kind"))
    if body.get("apiVersion") != "builtin":
        cause = f"{kind} is an exec or container plugin, and is not run; {RENDER_FIRST}"
        raise UnsupportedError(cause)
    if kind not in _SHAPES or not kind.endswith(role):
        raise StepError(f"{kind} is not a built-in {role.lower()}")
    config = read_entry(to_json(body), _COMMON | _SHAPES[kind], body.place, strict=False)
    config.fields.pop("env", None)
    return config


def generate(factory: ResourceFactory, config: Entry) -> Resource:
    if config.text("kind") == "ConfigMapGenerator":
        return factory.make_config_map(config, Entry({}, config.place))
    if config.text("kind") == "SecretGenerator":
        return factory.make_secret(config, Entry({}, config.place))
    if config.text("cloud") != "gke":
        raise StepError("cloud must be gke")
    account = config.entry("serviceAccount")
    address = f"{account.text('name')}@{account.text('projectId')}.iam.gserviceaccount.com"
    metadata = {key: text for key, text in config.entry("kubernetesService").fields.items() if text}
    metadata["annotations"] = {"iam.gke.io/gcp-service-account": address}
    body = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}
    return as_resource(to_node(body, config.place))


def transform(context: Context, config: Entry) -> None:
    objects, specs = context.objects, read_specs(config.entries("fieldSpecs"))
    namespace = config.entry("metadata").text("namespace")
    merges = [*config.texts("paths"), *filter(None, [config.text("patches")])]

    def add_affixes() -> None:
        if "fieldSpecs" not in config:
            raise StepError("fieldSpecs is required")
        add_affix(objects, config.text("prefix"), specs, is_prefix=True)
        add_affix(objects, config.text("suffix"), specs, is_prefix=False)

    steps = {
        "Annotations": lambda: add_pairs(objects, config.pairs("annotations"), specs),
        "Hash": lambda: add_hashes(objects, content_hash),
        "ImageTag": lambda: set_images(objects, [config.entry("imageTag")], specs),
        "Label": lambda: add_pairs(objects, config.pairs("labels"), specs),
        "Namespace": lambda: set_namespace(objects, namespace, specs, config),
        "PatchJson6902": lambda: apply_json_6902(context, config, "jsonOp"),
        "PatchStrategicMerge": lambda: apply_strategic_merges(context, merges),
        "Patch": lambda: apply_patch(context, config),
        "Replacement": lambda: apply_replacements(context, config.entries("replacements")),
        "ReplicaCount": lambda: set_replicas(objects, config.entry("replica"), specs),
        "ValueAdd": lambda: _add_values(context, config),
        **dict.fromkeys(("Prefix", "Suffix", "PrefixSuffix"), add_affixes),
    }
    steps[config.text("kind").removesuffix("Transformer")]()


def _add_values(context: Context, config: Entry) -> None:
    objects, targets = context.objects, config.entries("targets")
    text = config.text("value").strip() or posixpath.basename(context.loader.root)
    value = scalar(text, config.text("value").place)
    if path := config.text("targetFilePath"):
        settings, place = context.reader.settings(context.loader.load(path, path.place))
        targets += read_entry(settings, _VALUE_TARGETS, place, strict=False).entries("targets")
    if not targets or not all(target.text("fieldPath") for target in targets):
        raise StepError("needs targets, each with a fieldPath")
    for target in targets:
        selected = Selector(target.entry("selector"), objects.budget).select(objects)
        if target.text("fieldPath") == "metadata/namespace":
            objects.edit(selected, NamespaceSetter(objects, value, (), target))
        else:
            objects.edit(selected, partial(_add_value, value, target, objects.budget))


def _add_value(value: Scalar, target: Entry, budget: BuildBudget, body: Map) -> None:
    parts = split_path(str(target.text("fieldPath")), "/")
    for parent, key, _ in list(Matcher(Scalar, value.place, budget).slots(body, parts)):
        old, text = parent[key], str(value)
        expect(old, Scalar)
        if (position := target.number("filePathPosition")) > 0:
            pieces = [piece for piece in old.split("/") if piece]
            pieces.insert(position - 1, text)
            text = ("/" if old.startswith("/") else "") + "/".join(pieces)
        parent[key] = scalar(text, value.place, UNTAGGED, old.quoted)
