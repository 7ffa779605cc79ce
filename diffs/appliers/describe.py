"""Describe an outcome as a Change that knows its applier and its unknown and encrypted values."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from diffs.appliers.unknown_values import UnknownValues, untagged
from diffs.appliers.world import ApplierWorld
from diffs.compare.changes import describe_change
from diffs.model.change import Change
from diffs.model.findings import Findings
from diffs.model.outcome import Outcome
from diffs.model.paths import Path, get_at, leaves
from diffs.model.resource import Resource
from diffs.model.values import UNKNOWN_PATTERN
from diffs.secrets import sops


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
    return findings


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
