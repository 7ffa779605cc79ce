"""Finds the objects that a Composition may read, from its text. It errs towards too many."""

import re
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from diffs.expand.crossplane.api.labels import GROUP
from diffs.model.paths import leaves
from diffs.model.resource import Address, Resource
from diffs.model.values import Json, as_list, dig

# Stands for a kind that a template computes at run time.
ANY_KIND: Final = "*"

_DOCUMENT_START: Final = re.compile(r"^---", re.MULTILINE)
_REQUEST: Final = re.compile(r"\b(?:Extra|Required)Resources\b")
_KIND: Final = re.compile(r"""\bkind["']? *[:=] *["']?([^\s,"'}]*)""")
# In KCL, a value without quotes is a variable.
_COMPUTED_KIND: Final = re.compile(r"""\bkind["']? *[:=] *(?![ "'])""")
_KCL_REQUEST: Final = re.compile(r"""["'](?:Extra|Required)Resources["']""")
_PRINTED_ELSEWHERE: Final = re.compile(r"\b(?:include|template|block|toYaml|toJson)\b")


class Dependencies(NamedTuple):
    named: frozenset[Address]
    # The Composition may ask for any object of these kinds.
    kinds: frozenset[str]


def dependencies_of(composition: Resource) -> Dependencies:
    spec = composition.body.get("spec")
    found = list(_environment(dig(spec, "environment")))
    for step in as_list(dig(spec, "pipeline")):
        found += _of_step(step)
    return Dependencies(
        frozenset(item for item in found if isinstance(item, Address)),
        frozenset(item for item in found if isinstance(item, str)),
    )


def kinds_requested_in(files: Iterable[bytes]) -> frozenset[str]:
    """List the kinds that a KCL program may ask for. Any of its files may name them."""
    texts = [data.decode(errors="replace") for data in files]
    if not any(map(_KCL_REQUEST.search, texts)):
        return frozenset()
    kinds = {kind for text in texts for kind in _KIND.findall(text) if not _REQUEST.fullmatch(kind)}
    is_known = kinds and all(map(str.isalnum, kinds)) and not any(map(_COMPUTED_KIND.search, texts))
    return frozenset(kinds if is_known else [ANY_KIND])


def function_address(name: str) -> Address:
    return Address("pkg.crossplane.io", "Function", None, name)


def credential_address(entry: Json) -> Address:
    namespace, name = (str(dig(entry, "secretRef", key)) for key in ("namespace", "name"))
    return Address("", "Secret", namespace, name)


def _of_step(step: Json) -> Iterator[Address | str]:
    written = dig(step, "input")
    yield function_address(str(dig(step, "functionRef", "name")))
    yield from map(credential_address, as_list(dig(step, "credentials")))
    yield from _environment(dig(written, "spec"))
    required = dig(step, "requirements", "requiredResources")
    for wanted in (*as_list(required), *as_list(dig(written, "spec", "extraResources"))):
        yield str(dig(wanted, "kind"))
    if dig(written, "source") == "Environment":
        yield ANY_KIND
    for path, text in leaves(written):
        if path == ("spec", "source") and _KCL_REQUEST.search(str(text)):
            yield from kinds_requested_in([str(text).encode()])
        elif isinstance(text, str) and "Resources" in text:
            yield from _requested(text)


def _environment(settings: Json) -> Iterator[Address | str]:
    for source in as_list(dig(settings, "environmentConfigs")):
        if dig(source, "type") == "Selector":
            yield "EnvironmentConfig"
        else:
            yield Address(GROUP, "EnvironmentConfig", None, str(dig(source, "ref", "name")))


def _requested(text: str) -> Iterator[str]:
    """Yields the kinds named in the ExtraResources documents of a template or a script."""
    if _REQUEST.fullmatch(text):
        return  # The kind of a function's input.
    for document in filter(_REQUEST.search, _DOCUMENT_START.split(text)):
        kinds = [kind for kind in _KIND.findall(document) if not _REQUEST.fullmatch(kind)]
        yield from (kind if kind.isalnum() else ANY_KIND for kind in kinds)
        if not kinds or _PRINTED_ELSEWHERE.search(document):
            yield ANY_KIND
