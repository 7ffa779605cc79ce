"""Keep values out of logs. Terraform hides only those that are marked sensitive."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Final

import orjson

from diffs.model.paths import get_at, leaves
from diffs.model.values import ABSENT, SENSITIVE, Json, as_list, as_map, dig
from diffs.secrets.find_in_objects import named_secrets
from diffs.terraform.terraformer.configuration import Files, holds_values
from diffs.terraform.terraformer.state import parse_state

_SHORTEST: Final = 4
_KEYWORDS: Final = frozenset({"true", "false", "null"})
_QUOTED = re.compile(r'"((?:[^"\\\n]|\\.)*)"(?!\s*[:=])')
_ASSIGNMENT = re.compile(r'\s*"?[\w-]+"?\s*[=:]\s*')
_ESCAPE = re.compile(r'\\(["\\])')


def values_in_files(files: Files) -> Iterator[str]:
    """What the tfvars files seem to assign. They are not parsed: a faulty line gets quoted too."""
    for path in filter(holds_values, files):
        for line in files[path].decode(errors="replace").splitlines():
            assignment = _ASSIGNMENT.match(line)
            yield line[assignment.end() if assignment else 0 :].strip(' \t",')
            for quoted in _QUOTED.findall(line):
                yield from _ESCAPE.sub(r"\1", quoted).split("\\n")


def secrets_in_state(content: bytes) -> Iterator[str]:
    state = parse_state(content) or {}
    for output in as_map(state.get("outputs")).values():
        if dig(output, "sensitive"):
            yield from (str(value) for _, value in leaves(output.get("value")))
    yield from (str(value) for _, value in named_secrets(state.get("resources")))
    for resource in as_list(state.get("resources")):
        for instance in as_list(dig(resource, "instances")):
            yield from _marked_attributes(instance)


def _marked_attributes(instance: Json) -> Iterator[str]:
    for steps in as_list(dig(instance, "sensitive_attributes")):
        value = dig(instance, "attributes")
        for step in as_list(steps):
            key = (
                dig(step, "value", "value") if dig(step, "type") == "index" else dig(step, "value")
            )
            value = _untyped(get_at(value, (key,))) if isinstance(key, str | int) else ABSENT
        yield from (leaf for _, leaf in leaves(value) if isinstance(leaf, str))


def _untyped(value: Json) -> Json:
    """An attribute that takes any type is stored with its type."""
    is_typed = isinstance(value, dict) and value.keys() == {"type", "value"}
    return value["value"] if is_typed else value


def scrub(log: str, secrets: Iterable[str]) -> str:
    forms = {form for secret in secrets if len(secret) >= _SHORTEST for form in _forms(secret)}
    for form in sorted(forms - _KEYWORDS, key=len, reverse=True):
        if len(form) >= _SHORTEST:
            # Error text is wrapped, so a space may have become a line break.
            log = re.sub(r"\s+".join(map(re.escape, form.split())), SENSITIVE, log)
    return log


def _forms(secret: str) -> Iterator[str]:
    yield from (part.strip() for part in (secret, *secret.splitlines(), *_QUOTED.findall(secret)))
    yield orjson.dumps(secret.strip()).decode()[1:-1]
    yield b64encode(secret.encode()).decode().rstrip("=")
