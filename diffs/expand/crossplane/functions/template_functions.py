"""Defines the template functions that function-go-templating adds to Sprig."""

import re
from typing import Any, Final

import yaml

from diffs.expand.crossplane.functions.readiness import condition
from diffs.gotemplate import Function, TemplateError
from diffs.gotemplate.fmt import to_text
from diffs.gotemplate.values import NilList, NilMap
from diffs.load.documents import parse_documents
from diffs.load.parsing.scalars import ScalarError, read_plain
from diffs.model.errors import InputError
from diffs.model.values import Json, Object, as_list, dig

PREFIX: Final = "gotemplating.fn.crossplane.io/"
EXTRA_RESOURCES: Final = "apiextensions.crossplane.io/extra-resources"

_DATE_OR_BASE_60: Final = re.compile(r"\d{4}-\d\d?-\d\d?([Tt ].*)?|[-+]?\d[\d_]*(:[0-5]?\d)+")
_DIGITS: Final = re.compile(r"([0-9]{1,30})")


class _Dumper(yaml.SafeDumper):
    """Lays YAML out as Go's yaml.v3 does, which matters when it ends up inside a string."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        in_list = len(self.states) > 0 and self.sequence_context
        self.indents.append(self.indent)
        if self.indent is None:
            self.indent = 4 if flow else 0
        else:
            self.indent = self.indent + 2 if in_list else (self.indent + 4) // 4 * 4

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _node(value: Json) -> yaml.Node:
    if isinstance(value, dict):
        keys = sorted(value, key=_natural_order)
        return yaml.MappingNode(
            "tag:yaml.org,2002:map", [(_node(k), _node(value[k])) for k in keys]
        )
    if isinstance(value, list):
        return yaml.SequenceNode("tag:yaml.org,2002:seq", [_node(item) for item in value])
    if value is None or isinstance(value, int | float):
        return yaml.ScalarNode(_SCALAR, "null" if value is None else to_text(value))
    text = to_text(value)
    style = "|" if "\n" in text else '"' if _reads_as_other_type(text) else None
    return yaml.ScalarNode(_SCALAR, text, style=style)


# Without resolvers every scalar reads as a string, so PyYAML adds no tags or quotes of its own.
_SCALAR: Final = "tag:yaml.org,2002:str"
_Dumper.yaml_implicit_resolvers = {}


def _natural_order(key: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(_DIGITS.split(key))]


def _reads_as_other_type(text: str) -> bool:
    try:
        return not isinstance(read_plain(text), str) or bool(_DATE_OR_BASE_60.fullmatch(text))
    except ScalarError:
        return True


def _to_yaml(value: Json) -> str:
    text = yaml.serialize(_node(value), Dumper=_Dumper, allow_unicode=True, width=2**30)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def _from_yaml(text: str) -> Json:
    try:
        documents = parse_documents(text)
    except InputError:
        raise TemplateError("the text is not valid YAML") from None
    return documents[0].value if documents else None


def _condition(kind: str, resource: Object) -> Object:
    found = condition(resource if "status" in resource else resource.get("resource"), kind)
    fields = ("Type", "Status", "Reason", "Message", "LastTransitionTime")
    return {name: found.get(name[0].lower() + name[1:], "") for name in fields}


def _name_annotation(name: str) -> str:
    return f"{PREFIX}composition-resource-name: {name}"


def _composite(request: Object) -> Json:
    return dig(request, "observed", "composite", "resource")


def _composed(request: Object, name: str) -> Json:
    return dig(request, "observed", "resources", name, "resource") or NilMap()


def _connection_details(request: Object, name: str) -> Json:
    return dig(request, "observed", "resources", name, "connectionDetails") or NilMap()


def _extra_resources(request: Object, name: str) -> Json:
    return as_list(dig(request, "extraResources", name, "items")) or NilList()


def _extra_resources_from_context(request: Object, name: str) -> Json:
    return as_list(dig(request, "context", EXTRA_RESOURCES, name, "items")) or NilList()


def _credential(request: Object, name: str) -> Json:
    return dig(request, "credentials", name) or NilMap()


FUNCTIONS: Final = (
    Function("toYaml", _to_yaml, cost=lambda value: 4 * len(repr(value))),
    Function("fromYaml", _from_yaml, cost=lambda text: 4 * len(text)),
    Function("randomChoice", None),
    Function("setResourceNameAnnotation", _name_annotation),
    Function("getResourceCondition", _condition, shallow=True),
    Function("getCompositeResource", _composite, shallow=True),
    Function("getComposedResource", _composed, shallow=True),
    Function("getComposedConnectionDetails", _connection_details, shallow=True),
    Function("getExtraResources", _extra_resources, shallow=True),
    Function("getExtraResourcesFromContext", _extra_resources_from_context, shallow=True),
    Function("getCredentialData", _credential, shallow=True),
)
