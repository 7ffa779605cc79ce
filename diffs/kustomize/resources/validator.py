"""Checks names as the API server does. Kustomize does not, so a bad name never stops a build."""

import re
from collections.abc import Iterator
from typing import Protocol

from diffs.model.paths import Path
from diffs.model.resource import Resource
from diffs.model.values import Json, as_map

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAMESPACE = re.compile(_LABEL)
_DOMAIN = re.compile(rf"{_LABEL}(\.{_LABEL})*")
_NAME = re.compile(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_KEY = re.compile(r"(?!\.\.|\.\Z)[-\w.]{1,253}", re.ASCII)
_ENV_NAME = re.compile(r"[-._a-zA-Z][-\w.]*", re.ASCII)
_NAME_RULE = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"


class Validator(Protocol):
    """Checks names and values. Each method returns the rule that is broken, or None."""

    def label_name(self, name: str) -> str | None: ...

    def label_value(self, value: Json) -> str | None: ...

    def annotation_name(self, name: str) -> str | None: ...

    def annotation_value(self, value: Json) -> str | None: ...

    def namespace(self, name: Json) -> str | None: ...

    def key(self, key: str) -> str | None: ...

    def env_name(self, name: str) -> str | None: ...


class KubernetesValidator:
    def label_name(self, name: str) -> str | None:
        prefix, slash, rest = name.rpartition("/")
        if slash and (len(prefix) > 253 or not _DOMAIN.fullmatch(prefix)):
            return "the part of a name before '/' must be a lower-case DNS name"
        return None if _NAME.fullmatch(rest) else f"a name must be {_NAME_RULE}"

    def label_value(self, value: Json) -> str | None:
        if not isinstance(value, str | None):
            return "a label value must be a string; quote it"
        return f"a value must be {_NAME_RULE}" if value and not _NAME.fullmatch(value) else None

    def annotation_name(self, name: str) -> str | None:
        return self.label_name(name.lower())

    def annotation_value(self, value: Json) -> str | None:
        fits = len(str(value).encode()) <= 256 * 1024
        return None if fits else "annotations may hold at most 262144 bytes"

    def namespace(self, name: Json) -> str | None:
        if isinstance(name, str) and len(name) <= 63 and _NAMESPACE.fullmatch(name):
            return None
        return "a namespace must be at most 63 lower-case letters, digits or '-'"

    def key(self, key: str) -> str | None:
        return None if _KEY.fullmatch(key) else "a key must be letters, digits, '-', '_' or '.'"

    def env_name(self, name: str) -> str | None:
        if _ENV_NAME.fullmatch(name):
            return None
        return "a variable name should be letters, digits, '-', '_' or '.', and no digit first"


def problems(resource: Resource, validator: Validator) -> Iterator[tuple[Path, str]]:
    """Yield the fields of a built object that the API server would reject, each with the reason."""
    if resource.namespace and (problem := validator.namespace(resource.namespace)):
        yield ("metadata", "namespace"), problem
    for name, value in resource.labels.items():
        if problem := validator.label_name(name) or validator.label_value(value):
            yield ("metadata", "labels", name), problem
    for name, value in resource.annotations.items():
        if problem := validator.annotation_name(name) or validator.annotation_value(value):
            yield ("metadata", "annotations", name), problem
    if resource.api_version == "v1" and resource.kind in ("ConfigMap", "Secret"):
        for field in ("data", "binaryData", "stringData"):
            for key in as_map(resource.body.get(field)):
                if problem := validator.key(key):
                    yield (field, key), problem
