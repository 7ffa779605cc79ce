"""Validates a ClusterClass's patches as its webhook does."""

from collections.abc import Iterator
from dataclasses import replace

from diffs.expand.cluster_api.api.fields import maps, text
from diffs.expand.cluster_api.topology.blueprint import ClusterClass
from diffs.expand.cluster_api.topology.inputs import WORKER_FAMILIES, named
from diffs.expand.cluster_api.topology.patches import Operation, variable_path
from diffs.gotemplate import TemplateError, compile_template
from diffs.merge.problem import Problem, invalid
from diffs.model.paths import Path
from diffs.model.values import Object, as_list, as_map, dig

_GROUP = "name replicas version metadata.labels metadata.annotations"
_WORKERS = f"{_GROUP} class topologyName bootstrap.configRef.name infrastructureRef.name"
_BUILTIN_FIELDS = {
    "cluster": "name namespace uid metadata.labels metadata.annotations topology topology.version "
    "topology.class topology.classNamespace topology.classRef.name topology.classRef.namespace "
    "network network.serviceDomain network.services network.pods network.ipFamily",
    "controlPlane": f"{_GROUP} machineTemplate.infrastructureRef.name",
    "machineDeployment": _WORKERS,
    "machinePool": _WORKERS,
}
_BUILTINS = {"builtin"} | {
    f"builtin.{family}.{field}".removesuffix(".")
    for family, fields in _BUILTIN_FIELDS.items()
    for field in ("", *fields.split())
}


def patch_problems(layout: ClusterClass) -> Iterator[Problem]:
    for patch in maps(layout.spec, "patches"):
        path = ("spec", "patches", named(text(patch, "name")))
        if text(patch, "name") in ("", "inline"):
            yield invalid('a patch needs a name other than "inline"', *path)
        if (patch.get("definitions") is None) == (patch.get("external") is None):
            yield invalid("a patch needs either definitions or external", *path)
        yield from _syntax_problems(text(patch, "enabledIf"), (*path, "enabledIf"))
    for operation in layout.operations:
        if operation.path[-1] == 0:
            yield from _selector_problems(layout, operation)
        yield from _target_problems(operation.spec, operation.path)
        if operation.spec.get("op") != "remove":
            yield from _value_problems(layout, operation.spec, operation.path)


def _syntax_problems(source: str, path: Path) -> Iterator[Problem]:
    try:
        if source:
            compile_template(source)
    except TemplateError as error:
        yield invalid(f"cannot be parsed: {error}", *path)


def _selector_problems(layout: ClusterClass, operation: Operation) -> Iterator[Problem]:
    """Check that each entry of a selector's matchResources matches a template by itself."""
    path = (*operation.path[:-2], "selector")
    wanted = as_map(operation.selector.get("matchResources"))
    targets: list[tuple[str, Object]] = [
        (key, {key: True}) for key in ("infrastructureCluster", "controlPlane") if wanted.get(key)
    ]
    for key in (f"{family}Class" for family in WORKER_FAMILIES):
        patterns = as_list(dig(wanted, key, "names"))
        targets += [(f"{key} {pattern}", {key: {"names": [pattern]}}) for pattern in patterns]
    if not targets:
        yield invalid("no selector enabled", *path)
    for label, target in targets:
        alone = replace(operation, selector=operation.selector | {"matchResources": target})
        if not any(
            alone.selects(role, {"apiVersion": found.api_version, "kind": found.address.kind})
            for role, parts in layout.references.items()
            for found in parts.values()
        ):
            yield invalid(f"{label} has no template of this apiVersion and kind", *path)


def _target_problems(spec: Object, path: Path) -> Iterator[Problem]:
    op, pointer = spec.get("op"), text(spec, "path")
    indexes = [token for token in pointer.split("/") if token.removeprefix("-").isdecimal()]
    if op not in ("add", "replace", "remove"):
        yield invalid("must be add, replace or remove", *path, "op")
    elif not pointer.startswith("/spec"):
        yield invalid("must start with /spec", *path, "path")
    elif any(op != "add" or index.strip("0") for index in indexes):
        yield invalid("a list can only be added to, at 0 or -", *path, "path")


def _value_problems(layout: ClusterClass, spec: Object, path: Path) -> Iterator[Problem]:
    variable, template = text(spec, "valueFrom", "variable"), text(spec, "valueFrom", "template")
    if (spec.get("value") is not None) + bool(variable) + bool(template) != 1:
        yield invalid("needs one of value, valueFrom.variable and valueFrom.template", *path)
    yield from _syntax_problems(template, (*path, "valueFrom", "template"))
    name = next(iter(variable_path(variable)), "")
    if variable and variable not in _BUILTINS and name not in layout.variables.definitions:
        yield invalid(f"variable {variable} is not defined", *path, "valueFrom", "variable")
