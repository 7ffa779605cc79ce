"""Implements `vars`. `$(NAME)` is expanded once, after every object has its final name."""

import re
from functools import partial
from typing import NamedTuple

from diffs.kustomize.builtins.field_paths import look_up, parse_path
from diffs.kustomize.config.context import blamed_on
from diffs.kustomize.config.entries import Entry
from diffs.kustomize.config.field_specs import Fields, Specs, read_gvk
from diffs.kustomize.resources.budget import BuildBudget
from diffs.kustomize.resources.collection import Collection
from diffs.kustomize.resources.nodes import (
    NULL,
    STRING,
    UNTAGGED,
    Map,
    Node,
    Scalar,
    Seq,
    assign,
    scalar,
    tag_of,
    value_of,
)
from diffs.kustomize.resources.places import StepError
from diffs.model.resource import Resource

_USE = re.compile(r"\$\$|\$\(([^)]{0,1000})\)")
_INDEXED = re.compile(r"(.*)\[([0-9]+)\]\Z")


class Variable(NamedTuple):
    entry: Entry
    source: Resource | None


def declare(variables: dict[str, Variable], variable: Variable) -> None:
    name = variable.entry.text("name")
    if name in variables:
        first = variables[name].entry.place.cause
        raise variable.entry.place.error(f"the var {name} is already declared at {first}")
    variables[name] = variable


def bind(objects: Collection, entry: Entry) -> Variable:
    reference = entry.entry("objref")
    gvk, name, namespace = read_gvk(reference), reference.text("name"), reference.text("namespace")
    if api_version := reference.text("apiVersion"):
        group, _, version = api_version.rpartition("/")
        gvk = gvk._replace(group=group or gvk.group, version=version)
    found = [
        resource
        for resource in objects.maybe_named(name)
        if any(
            (known.gvk, known.name) == (gvk, name) and namespace in ("", known.namespace)
            for known in objects.ids(resource)
        )
    ]
    if len(found) > 1:
        raise reference.place.error(f"matches {len(found)} objects")
    return Variable(entry, found[0] if found else None)


def _value(variable: Variable) -> Node:
    if variable.source is None or not variable.source.body:
        raise StepError("objref matches no object")
    path = variable.entry.entry("fieldref").text("fieldPath") or "metadata.name"
    parts: list[str] = []
    for part in parse_path(path):
        parts += indexed.groups() if (indexed := _INDEXED.match(part)) else [part]
    node = look_up(variable.source.body, tuple(parts))
    if node is None:
        raise StepError(f"the object has no field {path}")
    if not isinstance(node, Scalar):
        return None
    place = variable.entry.place
    if node.tag in (STRING, UNTAGGED, NULL, "timestamp"):
        return scalar(node, place, basis=(node,))
    typed = value_of(scalar(node, node.place, node.tag))
    text = str(typed).lower()
    return scalar(text, place, tag_of(text), basis=(node,))


def expand_variables(objects: Collection, variables: dict[str, Variable], specs: Specs) -> None:
    values = {}
    for name, variable in variables.items():
        with blamed_on(variable.entry.place):
            if (value := _value(variable)) is not None:
                values[name] = value

    expanded = partial(_expanded, values, objects.budget)

    def change(body: Map) -> None:
        for parent, key in fields(body):
            node = parent[key]
            if isinstance(node, Map):
                for name in node:
                    assign(node, name, expanded(node[name]))
            elif isinstance(node, Seq):
                if not all(map(_is_text, node)):
                    raise StepError(f"with vars in use, every item of {key} must be a string")
                node[:] = map(expanded, node)
            else:
                parent[key] = expanded(node)

    if variables:
        fields = Fields(specs)
        objects.edit(objects, change)


def _expanded(values: dict[str, Scalar], budget: BuildBudget, node: Node) -> Node:
    if not _is_text(node) or (node.tag == STRING and "$" not in node):
        return node
    used = [values[use[1]] for use in _USE.finditer(node) if use[1] in values]
    budget.spend(sum(map(len, used)) // 10)
    text = _USE.sub(lambda use: "$" if use[1] is None else values.get(use[1], use[0]), node)
    if not used:
        return scalar(text, node.place, basis=node.basis)
    tag = used[0].tag if _USE.fullmatch(node) else STRING
    return scalar(text, used[0].place, tag, basis=(*used[0].basis, *used[1:], node))


def _is_text(node: Node) -> bool:
    return isinstance(node, Scalar) and node.tag in (STRING, UNTAGGED)
