"""Describe an outcome as a Change that knows its applier and its unknown and encrypted values."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from diffs.appliers.unknown_values import UnknownValues, untagged
from diffs.appliers.world import ApplierWorld
from diffs.compare.changes import describe_change
from diffs.model.change import Change
from diffs.model.findings import Findings
from diffs.model.outcome import Outcome
from diffs.model.paths import Path, get_at, leaves
from diffs.model.resource import Resource
from diffs.model.values import UNKNOWN, UNKNOWN_PATTERN, Object
from diffs.secrets import sops

# A shorter part may turn up by chance, so its whole field is hidden.
_SHORTEST_SEARCHED: Final = 8
_TRIVIAL: Final = re.compile(r"\d{0,2}|true|false", re.IGNORECASE)
_NAMES: Final = (("metadata", "name"), ("metadata", "namespace"))


def describe(resource: Resource, outcome: Outcome, world: ApplierWorld, force: bool) -> Findings:
    previous = world.base.get(resource.address) if world.base else None
    findings = describe_change(resource, outcome, force, previous)
    change = findings.changes[0]
    if change.action == "unchanged":
        return findings
    values = UnknownValues(UNKNOWN_PATTERN, lambda: world.shape_of(resource))
    if values.are_in(resource.body):
        change.unknown = tuple(path for path, leaf in leaves(change.after) if values.are_in(leaf))
    if values.are_in([change.before, change.after]):
        _drop_tags(change)
    encrypted = [r.body for r in (resource, previous) if r and sops.is_encrypted(r.body)]
    if encrypted:
        # A stored value is the plaintext of what the manifest encrypts.
        values = UnknownValues(sops.CIPHERTEXT, lambda: world.shape_of(resource))
        sides = change.before, change.after
        paths = (path for body in encrypted for s in sides for path in values.counterparts(body, s))
        change.sensitive = tuple(dict.fromkeys(paths))
    if made := [r for r in (resource, previous) if r and r.secret_fields]:
        change.sensitive += tuple(dict.fromkeys(_made_from_secrets(made, change, values)))
    if world.baseline_kind != "base":
        values = UnknownValues(UNKNOWN_PATTERN, lambda: world.shape_of(resource))
        manifests = [r.body for r in (resource, previous) if r and values.are_in(r.body)]
        _hide_stored_values(manifests, findings, values)
    return findings


def _hide_stored_values(manifests: list[Object], findings: Findings, values: UnknownValues) -> None:
    """Hide what is stored in place of an unknown value: a decrypted or a generated password."""
    change = findings.changes[0]
    parts: dict[tuple[Path, str], list[str] | None] = {}
    for manifest in manifests:
        for path, leaf in leaves(manifest):
            is_unknown = isinstance(leaf, str) and UNKNOWN_PATTERN.search(leaf)
            for side in (change.before, change.after) if is_unknown else ():
                found = values.counterpart(manifest, path, side)
                if found and UNKNOWN not in (text := str(get_at(side, found))):
                    parts[found, text] = parts.get((found, text)) or _filled_in(leaf, text)
    for (path, text), found_parts in parts.items():
        if found_parts and min(map(len, found_parts)) >= _SHORTEST_SEARCHED:
            findings.secrets.update(found_parts)
        elif not (path in change.sensitive or path[:2] in _NAMES or _TRIVIAL.fullmatch(text)):
            change.sensitive += (path,)


def _filled_in(template: str, text: str) -> list[str] | None:
    """Give what `text` has for each unknown part of `template`, if the rest of it is the same."""
    first, *between, last = UNKNOWN_PATTERN.split(template)
    if not ((first or last) and text.startswith(first) and text.endswith(last)):
        return None
    rest, parts = text.removeprefix(first).removesuffix(last), []
    for separator in between:
        if not separator or separator not in rest:
            return None
        part, _, rest = rest.partition(separator)
        parts.append(part)
    return [*parts, rest]


def _made_from_secrets(
    manifests: list[Resource], change: Change, values: UnknownValues
) -> Iterator[Path]:
    """Yield the fields to hide whole. A field whose secret parts are known is only scrubbed."""
    parts: dict[tuple[Path, str], list[tuple[str, ...]]] = defaultdict(list)
    for resource in manifests:
        fields = resource.secret_fields or {}
        for path, leaf in leaves(resource.body):
            for side in (change.before, change.after) if str(leaf) in fields else ():
                if found := values.counterpart(resource.body, path, side):
                    parts[found, str(get_at(side, found))].append(fields[str(leaf)])
    for (path, text), known in parts.items():
        # A stored text that lacks the known parts was made from an earlier secret.
        if not any(secrets and all(part in text for part in secrets) for secrets in known):
            yield path


def _drop_tags(change: Change) -> None:
    """Do this after the comparison, so that one unknown value replacing another is a change."""
    change.before, change.after, change.patch = untagged(
        [change.before, change.after, change.patch]
    )
    change.fields = tuple(
        replace(field, before=untagged(field.before), after=untagged(field.after))
        for field in change.fields
    )
