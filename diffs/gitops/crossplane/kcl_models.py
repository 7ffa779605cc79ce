"""Deal with KCL's generated schemas: drop those that are unused, and stand in for missing ones."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from diffs.load.function_code import VENDOR
from diffs.merge.schemas import Schemas

_DOCSTRING: Final = re.compile(r'""".*?"""', re.DOTALL)
_STATEMENT: Final = re.compile(r"^(?:schema[ \t]+(\w+)|import\b|#|(\S))", re.MULTILINE)
_WORD: Final = re.compile(r"[A-Za-z_]\w*")
_IMPORT: Final = re.compile(r"^import[ \t]+models\.([\w.]+)(?:[ \t]+as[ \t]+(\w+))?", re.MULTILINE)
_FIELD: Final = re.compile(r"\.\$?([A-Za-z]\w*)")
# In the path of a namespaced provider's models, `aws.m` has lost its dot.
_NAMESPACED: Final = re.compile(r"\b(aws|azure|azuread|azapi|gcp|gcpbeta|helm|kubernetes|sql)m\b")
_OWN_FIELDS: Final = {"apiVersion", "kind", "spec", "deletionPolicy", "managementPolicies"}


def without_unused_schemas(files: Mapping[str, bytes], inline: str) -> dict[str, bytes]:
    """KCL checks a whole package on every run, and a provider's has hundreds of large schemas."""
    texts = {n: data.decode() for n, data in files.items() if n.endswith(".k")}
    definers = defaultdict(list)
    for name in (name for name in texts if name.startswith(f"{VENDOR}/")):
        texts[name] = _DOCSTRING.sub("", texts[name])
        statements = _STATEMENT.findall(texts[name])
        if not any(other for _, other in statements):
            for schema in filter(None, (schema for schema, _ in statements)):
                definers[schema].append(name)
    unused = {name for names in definers.values() for name in names}
    waiting = [inline, *(text for name, text in texts.items() if name not in unused)]
    for text in waiting:
        for name in {
            n for word in set(_WORD.findall(text)) for n in definers.get(word, ())
        } & unused:
            unused.remove(name)
            waiting.append(texts[name])
    # An empty file keeps its package importable.
    return {name: b"" if name in unused else data for name, data in files.items()}


def stub_models(root: str, texts: Sequence[str]) -> dict[str, bytes]:
    """Write a schema that takes any field for each model that the texts use."""
    code = "\n".join(texts)
    # A schema has only the fields that it declares, and reading another is an error.
    fields = sorted({"forProvider", *_FIELD.findall(code)} - _OWN_FIELDS)
    declared = "".join(f"    ${field}?: any\n" for field in fields)
    used: dict[str, set[str]] = defaultdict(set)
    for package, alias in _IMPORT.findall(code):
        name = alias or package.rpartition(".")[2]
        used[package].update(re.findall(rf"\b{name}\.([A-Z]\w*)", code))
    return {
        posixpath.join(root, *package.split("."), "stub.k"): "\n".join(
            _schemas(package, sorted(names), declared)
        ).encode()
        for package, names in used.items()
    }


def _schemas(package: str, names: list[str], declared: str) -> Iterator[str]:
    api_version = _api_version(package)
    # An index signature is not inherited.
    opened = "(TopoplanFields):\n    [...str]: any\n"
    yield f"schema TopoplanFields:\n{declared}"
    defaults = {"managementPolicies": '["*"]', "deletionPolicy": '"Delete"'}
    if ".m." in api_version:
        defaults["deletionPolicy"] = "Undefined"
    yield f"schema TopoplanSpec{opened}" + "".join(
        f"    {key}?: any = Undefined if forProvider == Undefined else {value}\n"
        for key, value in defaults.items()
    )
    for name in names:
        if _is_kind(name, api_version, package):
            own = f'apiVersion: str = "{api_version}"\n    kind: str = "{name}"'
            yield f"schema {name}{opened}    {own}\n    spec?: TopoplanSpec\n"
        else:
            own = "".join(f"    {field}?: any\n" for field in sorted(_OWN_FIELDS))
            yield f"schema {name}{opened}{own}"


def _api_version(package: str) -> str:
    """A package's path is its API group backwards, and then the version."""
    *steps, version = package.split(".")
    if "k8s" not in steps[:2] or "api" not in steps:
        group = ".".join(reversed(steps)).replace("_", "-")
        return _NAMESPACED.sub(r"\1.m", group) + f"/{version}"
    group = {"core": "", "rbac": "rbac.authorization"}.get(steps[-1], steps[-1])
    is_bare = group in ("", "apps", "autoscaling", "batch", "policy")
    return f"{group if is_bare else f'{group}.k8s.io'}/{version}".lstrip("/")


def _is_kind(name: str, api_version: str, package: str) -> bool:
    """The schema of a custom resource's field has the version in its name."""
    if "k8s" not in package.split(".")[:2]:
        return api_version.rpartition("/")[2].capitalize() not in name
    group = api_version.rpartition("/")[0]
    return Schemas(lambda *_: None).is_namespaced(group, name) is not None
