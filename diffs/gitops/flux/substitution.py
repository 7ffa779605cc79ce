"""Fill variables into built objects.

Flux prints an object as YAML, substitutes in that text and parses it again. A value's type thus
depends on how it was printed. Doing so for one value at a time keeps each field's causes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Final

import yaml

from diffs.gitops.flux.data import Entry
from diffs.gitops.flux.envsubst import envsubst
from diffs.gitops.flux.variables import Variables, is_opted_out
from diffs.gotemplate.unknown import MARKER, is_unknown
from diffs.load.documents import Parser
from diffs.load.follower import Repository
from diffs.load.renderer import Built
from diffs.model.diagnostic import Diagnostic, EditDiagnostic, Severity
from diffs.model.errors import InputError, LimitError
from diffs.model.paths import Path, describe, leaves, locate
from diffs.model.provenance import Cause
from diffs.model.resource import Resource
from diffs.model.values import SENSITIVE, Json, canonical, dig
from diffs.model.wording import some_of
from diffs.secrets.names import hint_of
from diffs.secrets.values import is_name, is_secret, looks_random

_TEXT: Final = "tag:yaml.org,2002:str"
# A field that holds a shorter secret is hidden whole.
_DISTINCTIVE: Final = 12
# A shorter secret turns up by chance, so its copies in other objects are not looked for.
_SHORTEST_COPY: Final = 6
_MOST_GROWTH: Final = 32 * 2**20


class _Growth:
    """Counts the text that variables add to all the builds of one side."""

    _size = 0

    def add(self, size: int) -> None:
        self._size += size
        if self._size > _MOST_GROWTH:
            raise LimitError(f"variables add more than {_MOST_GROWTH >> 20} MB of text in all")


class Substitution:
    """Substitutes in the objects of one build."""

    def __init__(self, variables: Variables, repository: Repository) -> None:
        self._variables, self._parser = variables, Parser(repository.builds.limits)
        self._secrets: set[str] = set()
        self._growth = repository.remember("flux growth", _Growth)
        # The variables that Git does not set, each with a use, by whether that has a default.
        self._unset: dict[bool, dict[str, Cause]] = {False: {}, True: {}}
        # For the current object: the variables of each field, and the fields made from a secret.
        self._used: dict[Path, dict[str, Entry]] = {}
        self._hidden: dict[str, tuple[str, ...]] = {}

    def run(self, built: Built) -> Built:
        self._variables.check_names()
        resources = list(map(self._object, built.resources))
        return Built(resources, [*built.diagnostics, *self._notes()], built.secrets | self._secrets)

    def _object(self, resource: Resource) -> Resource:
        if is_opted_out(resource) or b"$" not in canonical(resource.body):
            return resource
        self._used, self._hidden = {}, {}
        body = self._value(resource, resource.body, ())
        names = (body.get("apiVersion"), body.get("kind"), dig(body, "metadata", "name"))
        if not all(name and isinstance(name, str) for name in names) or not isinstance(
            dig(body, "metadata", "namespace"), str | None
        ):
            cause = "once its variables are filled in, the object's name or kind is not text"
            raise InputError(cause, resource.origin.file, resource.origin.line)
        unhashed = resource.unhashed_name
        return replace(
            resource,
            body=body,
            explainer=partial(_explain, resource, body, self._used),
            unhashed_name=unhashed and self._variables.fill_in(unhashed),
            # The build judged names that still had variables in them.
            refusal=None,
            secret_fields=self._hidden or None,
        )

    def _value(self, resource: Resource, value: Json, path: Path) -> Json:
        if isinstance(value, dict):
            keys = (self._scalar(resource, k, (*path, k), "key") if "$" in k else k for k in value)
            items = (self._value(resource, item, (*path, key)) for key, item in value.items())
            return dict(zip(keys, items, strict=True))
        if isinstance(value, list):
            return [self._value(resource, item, (*path, n)) for n, item in enumerate(value)]
        if isinstance(value, str) and "$" in value:
            role = "item" if isinstance(path[-1], int) else "value"
            return self._scalar(resource, value, path, role)
        return value

    def _scalar(self, resource: Resource, text: str, path: Path, role: str) -> Json:
        used: dict[str, Entry] = {}

        def lookup(name: str, has_default: bool) -> str:
            if entry := self._variables.entries.get(name):
                used[name] = entry
            elif name not in self._unset[has_default]:
                self._unset[has_default][name] = _place(resource, path)
            return self._variables.value(name, has_default)

        try:
            filled = envsubst(_printed(text, role), lookup)
            self._growth.add(len(filled) - len(text))
            result = self._parsed(filled, role)
        except InputError as error:
            where = _place(resource, path)
            raise type(error)(f"{describe(path)}: {error.cause}", where.file, where.line) from None
        self._used[(*path[:-1], result) if role == "key" else path] = used
        self._hide(result, [self._variables.value(n, True) for n in used if _is_secret(n, used[n])])
        return result

    def _parsed(self, text: str, role: str) -> Json:
        try:
            [document] = self._parser.parse(text)
            [result] = document.value.values() if role == "value" else document.value
        except (InputError, ValueError, AttributeError, TypeError):
            cause = "once its variables are filled in, this is not valid YAML; quote their values"
            raise InputError(cause) from None
        return result

    def _hide(self, result: Json, secrets: list[str]) -> None:
        self._secrets.update(s for s in secrets if len(s) >= _SHORTEST_COPY and not is_name(s))
        distinctive = {s for s in secrets if s in self._secrets and len(s) >= _DISTINCTIVE}
        for _, leaf in leaves(result) if secrets else ():
            is_copy = all(secret in distinctive and secret in str(leaf) for secret in secrets)
            self._hidden[str(leaf)] = tuple(secrets) if is_copy else ()

    def _notes(self) -> Iterator[Diagnostic]:
        outside = some_of(list(self._variables.outside))
        for has_default, found in self._unset.items():
            if not found or (has_default and not outside):
                continue
            # What reads as a variable may be a part of a password that happens to hold `${`.
            shown = [f"${{{SENSITIVE if looks_random(name) else name}}}" for name in found]
            names, where = some_of(shown), next(iter(found.values()))
            if has_default:
                message = f"Took the default of {names}, which {outside} may set in the cluster."
            elif outside:
                message = f"The value of {names} is not in Git. It may come from {outside}."
            else:
                message = (
                    f"Nothing sets {names}. Flux fills in empty text, or fails from version 2.9. "
                    "Set the variable, or write $${ to keep the text."
                )
            code = "outside-git" if outside else "unset-variable"
            severity: Severity = "note" if outside else "warning"
            yield EditDiagnostic(
                severity, code, message, None, where.file, where.line, str([*found])
            )


def _is_secret(name: str, entry: Entry) -> bool:
    if not entry.text or is_unknown(entry.text):
        return False
    return entry.is_secret or (MARKER not in entry.text and is_secret(entry.text, hint_of(name)))


@lru_cache(maxsize=1024)
def _printed(text: str, role: str) -> str:
    """Print a string in its context. libyaml chooses the style by the rules that go-yaml has."""
    scalar = yaml.ScalarNode(_TEXT, text, style="|" if "\n" in text else None)
    other = yaml.ScalarNode(_TEXT, "k")
    node: yaml.Node = yaml.SequenceNode("tag:yaml.org,2002:seq", [scalar], flow_style=False)
    if role != "item":
        pair = (scalar, other) if role == "key" else (other, scalar)
        node = yaml.MappingNode("tag:yaml.org,2002:map", [pair], flow_style=False)
    printed: str = yaml.serialize(node, Dumper=yaml.CSafeDumper, allow_unicode=True, width=2**30)
    return printed.removesuffix("...\n") if printed.endswith("\n...\n") else printed


def _place(resource: Resource, path: Path) -> Cause:
    return next(iter(resource.explain(path)), Cause())


def _explain(
    written: Resource, body: Json, used: dict[Path, dict[str, Entry]], path: Path
) -> Sequence[Cause]:
    at = locate(body, path)
    entries = next((used[at[:end]] for end in range(len(at), 0, -1) if at[:end] in used), {})
    places = {name: entry.where.cause() for name, entry in entries.items()}
    variables = (Cause(where.file, where.line, variable=name) for name, where in places.items())
    return (*variables, *written.explain((*at, *path[len(at) :])))
