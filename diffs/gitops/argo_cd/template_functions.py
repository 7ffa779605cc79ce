"""Define the template functions that the ApplicationSet controller adds to Sprig."""

import re
from typing import Any, Final

import yaml

from diffs.gotemplate import Function, TemplateError
from diffs.gotemplate.values import typed
from diffs.load.documents import parse_documents
from diffs.load.parsing.scalars import ScalarError, read_plain
from diffs.model.errors import InputError
from diffs.model.values import Json

_LONGEST_NAME: Final = 253
_LONGEST_SLUG: Final = 50


def normalize(name: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:_LONGEST_NAME].strip("-.")


def _slugify(*arguments: Any) -> str:
    """Take an optional length, an optional wish to cut between words, and the name."""
    if not (arguments and isinstance(arguments[-1], str)):
        raise TemplateError("slugify takes the name last")
    most, between_words = (*arguments[:-1], *(_LONGEST_SLUG, True)[len(arguments) - 1 :])[:2]
    if type(most) is not int or type(between_words) is not bool:
        raise TemplateError("slugify takes a whole number, then true or false, then the name")
    slug = re.sub(r"[-.]+", "-", normalize(arguments[-1]))
    if most <= 0 or len(slug) <= most:
        return slug
    end = slug.rfind("-", 0, most + 1) if between_words else -1
    return slug[: most if end < 0 else end]


class _Dumper(yaml.SafeDumper):
    """Lays YAML out as sigs.k8s.io/yaml does."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, str):
            style = "|" if "\n" in data else None if _reads_as_text(data) else '"'
            return self.represent_scalar("tag:yaml.org,2002:str", data, style)
        if isinstance(data, dict | list):
            data = dict(data) if isinstance(data, dict) else list(data)
        elif isinstance(data, int | float) and not isinstance(data, bool):
            data = int(data) if data % 1 == 0 else data
        elif data is not None and not isinstance(data, bool):
            data = str(data)
        return super().represent_data(data)


def _reads_as_text(text: str) -> bool:
    try:
        return isinstance(read_plain(text), str)
    except ScalarError:
        return False


def _to_yaml(value: Json) -> str:
    text = yaml.dump(value, Dumper=_Dumper, allow_unicode=True, width=2**30)
    return text.removesuffix("\n...\n").removesuffix("\n")


def _parsed(text: str, wanted: type) -> Json:
    try:
        documents = parse_documents(text)
    except InputError:
        raise TemplateError("the text is not valid YAML") from None
    value = documents[0].value if documents else wanted()
    if not isinstance(value, wanted):
        raise TemplateError(f"the YAML is not a {'map' if wanted is dict else 'list'}")
    return typed(value, integers=False)


def _from_yaml(text: str) -> Json:
    return _parsed(text, dict)


def _from_yaml_array(text: str) -> Json:
    return _parsed(text, list)


FUNCTIONS: Final = (
    Function("normalize", normalize),
    Function("slugify", _slugify),
    Function("toYaml", _to_yaml, cost=lambda value: 4 * len(repr(value))),
    Function("fromYaml", _from_yaml, cost=lambda text: 4 * len(text)),
    Function("fromYamlArray", _from_yaml_array, cost=lambda text: 4 * len(text)),
)
